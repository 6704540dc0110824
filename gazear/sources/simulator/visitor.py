"""A scripted visitor: where their eyes, head and feet go, and what their tracker reports."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazear.records.camera import Camera
from gazear.records.samples import GazeSample, Mark
from gazear.records.units import SECOND_NS, Array, to_ns
from gazear.sources.simulator.gallery import Exhibit, Gallery, Viewpoint, turned

GAZE_HZ = 100
_SACCADE_S = 0.04


@dataclass(frozen=True, kw_only=True)
class Visitor:
    """They look longer and more steadily at what they like, with wider pupils."""

    seed: int = 0
    likes: tuple[str, ...] | None = None
    """Names of objects; by default three, drawn by the seed."""
    presses: bool = False
    """Whether they press the button while looking at what they like."""
    bias_deg: float = 0.7
    jitter_deg: float = 0.15
    blinks_per_minute: float = 12


class Look(NamedTuple):
    """The truth about one look."""

    name: str
    start_ns: int
    end_ns: int
    liked: bool


class _Stare(NamedTuple):
    start_s: float
    target_mm: Array
    stand_mm: Array
    pupil_mm: float


class Moment(NamedTuple):
    viewpoint: Viewpoint
    sample: GazeSample


class Visit:
    """One visitor's way round one gallery."""

    def __init__(self, gallery: Gallery, visitor: Visitor, seconds: float) -> None:
        self._visitor, self._seconds = visitor, seconds
        self._random = np.random.default_rng([visitor.seed, 1])
        names = [exhibit.object.name for exhibit in gallery.exhibits]
        drawn = tuple(str(name) for name in self._random.permutation(names)[:3])
        self.likes = drawn if visitor.likes is None else visitor.likes
        self.looks: list[Look] = []
        self.marks: list[Mark] = []
        self._stares: list[_Stare] = []
        # To and fro along the walls.
        route = [*gallery.exhibits, *gallery.exhibits[-2:0:-1]]
        now_s = 0.0
        while now_s < seconds:
            now_s = self._plan_look(route[len(self.looks) % len(route)], now_s)

    def moments(self, camera: Camera) -> Iterator[Moment]:
        random, visitor, step_s = np.random.default_rng([self._visitor.seed, 2]), self._visitor, 1 / GAZE_HZ
        starts = [stare.start_s for stare in self._stares]
        position, pupil_mm = self._stares[0].stand_mm, self._stares[0].pupil_mm
        head, head_speed = _heading_deg(self._stares[0].target_mm - position), np.zeros(2)
        bias_phase, blink_until_s = random.uniform(0, math.tau), 0.0
        for count in range(round(self._seconds * GAZE_HZ)):
            now_s = count * step_s
            index = bisect_right(starts, now_s) - 1
            stare, before = self._stares[index], self._stares[max(index - 1, 0)]
            landed = min((now_s - stare.start_s) / _SACCADE_S, 1)
            target = before.target_mm + (stare.target_mm - before.target_mm) * landed
            # The feet and the head follow the eyes, the head as a critically damped spring.
            position = position + ((stare.stand_mm - position) * 1.2).clip(-900, 900) * step_s
            head_speed += (36 * (_heading_deg(target - position) - head) - 12 * head_speed) * step_s
            head = head + head_speed * step_s
            sway = np.sin(now_s * np.array([1.3, 2.1, 0.9])) * (0.8, 0.5, 1.5)
            viewpoint = Viewpoint(tuple(position), head[0] + sway[0], head[1] + sway[1], sway[2])
            pupil_mm += (stare.pupil_mm - pupil_mm) * 2 * step_s
            if random.random() < visitor.blinks_per_minute / 60 * step_s:
                blink_until_s = now_s + random.uniform(0.1, 0.25)
            phase = bias_phase + now_s / 15
            error_deg = visitor.bias_deg * np.array([math.cos(phase), math.sin(phase)])
            error_deg += random.normal(0, visitor.jitter_deg, 2)
            x, y = camera.to_pixels(viewpoint.to_camera(target[None]) @ turned(*error_deg))[0].tolist()
            timestamp_ns = count * SECOND_NS // GAZE_HZ
            sample = GazeSample(timestamp_ns, x, y, pupil_mm + random.normal(0, 0.03))
            yield Moment(viewpoint, GazeSample(timestamp_ns, None, None) if now_s < blink_until_s else sample)

    def _plan_look(self, exhibit: Exhibit, start_s: float) -> float:
        random, liked = self._random, exhibit.object.name in self.likes
        end_s = start_s + (random.uniform(3.2, 5.0) if liked else random.uniform(0.9, 2.6))
        back = turned(exhibit.yaw_deg)[:, 2] * random.uniform(1200, 1700)
        stand = (exhibit.centre_mm - back + random.normal(0, 150, 3)) * (1, 0, 1)
        pupil_mm = random.normal(4.1 if liked else 3.7, 0.12)
        spot, now_s = random.uniform(0.25, 0.75, 2), start_s
        while now_s < end_s:
            self._stares.append(_Stare(now_s, exhibit.to_room(spot[None] * exhibit.size_mm)[0], stand, pupil_mm))
            stride = random.uniform(0.15, 0.3) if liked else random.uniform(0.3, 0.55)
            angle = math.atan2(*(0.5 - spot)[::-1]) + random.normal(0, 0.8)
            spot = (spot + stride * np.array([math.cos(angle), math.sin(angle)])).clip(0.08, 0.92)
            now_s += random.gamma(9, (0.42 if liked else 0.25) / 9)
        self.looks.append(Look(exhibit.object.name, to_ns(start_s), to_ns(min(now_s, self._seconds)), liked))
        press_s = start_s + (end_s - start_s) * random.uniform(0.3, 0.95)
        if liked and self._visitor.presses and press_s < self._seconds:
            self.marks.append(Mark(to_ns(press_s), "press"))
        # Now and then the eyes drop to the bare wall before they move on.
        if random.random() < 0.4:
            below = exhibit.to_room(exhibit.size_mm[None] * (0.5, 1) + (0, 400))[0]
            self._stares.append(_Stare(now_s, below, stand, 3.7))
            now_s += random.uniform(0.4, 0.7)
        return now_s


def _heading_deg(direction: Array) -> Array:
    x, y, z = direction
    return np.degrees([math.atan2(x, z), math.atan2(-y, math.hypot(x, z))])
