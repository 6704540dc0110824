"""Joins Pupil Labs' separate pupil and blink streams onto gaze."""

from collections.abc import Iterable, Iterator

from gazear.records.samples import GazeSample
from gazear.records.units import MILLISECOND_NS
from gazear.sources.pupil_size import mean_pupil_mm

_PUPIL_WITHIN_NS = 10 * MILLISECOND_NS
_NEVER = 2**63


def with_eye_state(
    gaze: Iterable[tuple[int, float | None, float | None]],
    pupils: Iterable[tuple[int, float | None, float | None]],
    blinks: Iterable[tuple[int, int]],
) -> Iterator[GazeSample]:
    """Takes (time, x, y), (time, left, right diameter) and (start, end), each in time order."""
    pupils, blinks = iter(pupils), iter(blinks)
    no_pupil = (_NEVER, None, None)
    pupil, following = next(pupils, no_pupil), next(pupils, no_pupil)
    blink = next(blinks, (_NEVER, _NEVER))
    for time, x, y in gaze:
        while following[0] - time <= time - pupil[0]:
            pupil, following = following, next(pupils, no_pupil)
        while blink[1] < time:
            blink = next(blinks, (_NEVER, _NEVER))
        if x is None or y is None:
            yield GazeSample(time, None, None)
            continue
        _, left, right = pupil if abs(pupil[0] - time) <= _PUPIL_WITHIN_NS else no_pupil
        diameter = mean_pupil_mm([mm for mm in (left, right) if mm])
        yield GazeSample(time, x, y, diameter, blink[0] <= time)
