"""Neon recordings as the phone writes them: raw arrays and videos, in numbered parts."""

import ast
import math
import re
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gazear.records.camera import Camera
from gazear.records.errors import InputError
from gazear.records.events import Status
from gazear.records.samples import Frame, GazeSample, Mark
from gazear.sources import pupil_lens
from gazear.sources.eye_state import with_eye_state
from gazear.sources.recording import Recording
from gazear.sources.video import Video

_SCENE = "Neon Scene Camera v1"
_GAZE = [("x", "<f4"), ("y", "<f4")]
_BLINK = [("event_type", "<i4"), ("start_timestamp_ns", "<i8"), ("end_timestamp_ns", "<i8")]
# Recordings from before eyelid data have no eye_state.dtype, and seven numbers for each eye.
_EYE_STATE = [field for eye in ("left", "right") for field in [(f"pupil_diameter_{eye}_mm", "<f4"), (eye, "V24")]]
_CALIBRATION = np.dtype([("header", "V7"), ("matrix", "<f8", 9), ("distortion", "<f8", 8)])
_CHUNK_RECORDS = 1024


def is_neon_native(folder: Path) -> bool:
    return bool(_gaze_parts(folder))


class NeonRecording(Recording):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _gaze_parts(folder)[0])
        self._videos = [Video(path) for path in _parts(folder, _SCENE, ".mp4") if path.stat().st_size]
        self.has_video = bool(self._videos)
        self.camera = self._camera()
        times = [mark.timestamp_ns for mark in self._marks()]
        self.duration_ns = max(times) - min(times) if times else None

    def _gaze(self) -> Iterator[GazeSample]:
        return with_eye_state(self._positions(), self._pupils(), self._blinks())

    def _frames(self) -> Iterator[Frame | Status]:
        for video in self._videos:
            yield from video.frames(_times(video.path))

    def _marks(self) -> Iterator[Mark]:
        if (path := self.folder / "event.txt").exists():
            names = path.read_text("utf-8", errors="replace").splitlines()
            yield from map(Mark, _times(path), names)

    def _positions(self) -> Iterator[tuple[int, float | None, float | None]]:
        for path in _gaze_parts(self.folder):
            flags = path.with_name(path.name.replace("gaze", "worn"))
            worn = chain(_records(flags, "u1") if flags.exists() else (), repeat(255))
            points = _records(path, self._layout("gaze", _GAZE), ["x", "y"])
            # A phone that died mid-write leaves files of unequal length; all that is whole is read.
            for time, (x, y), flag in zip(_times(path), points, worn, strict=False):
                yield (time, x, y) if flag and math.isfinite(x + y) else (time, None, None)

    def _pupils(self) -> Iterator[tuple[int, float | None, float | None]]:
        fields = ["pupil_diameter_left_mm", "pupil_diameter_right_mm"]
        for path in _parts(self.folder, "eye_state", ".raw"):
            diameters = _records(path, self._layout("eye_state", _EYE_STATE), fields)
            for time, (left, right) in zip(_times(path), diameters, strict=False):
                yield time, left if left > 0 else None, right if right > 0 else None

    def _blinks(self) -> Iterator[tuple[int, int]]:
        for path in _parts(self.folder, "blinks", ".raw"):
            yield from _records(path, self._layout("blinks", _BLINK), [name for name, _ in _BLINK[1:]])

    def _layout(self, stream: str, default: list[tuple[str, str]]) -> DTypeLike:
        path = self.folder / f"{stream}.dtype"
        if not path.exists():
            return default
        try:
            layout: np.dtype[np.void] = np.dtype(ast.literal_eval(path.read_text("ascii"))).newbyteorder("<")
            missing = {name for name, kind in default if kind[0] != "V"} - set(layout.names or ())
            if missing or layout.hasobject:
                raise ValueError(f"it needs the numbers {', '.join(sorted(missing))}")
        except (ValueError, SyntaxError, TypeError) as error:
            raise InputError(f"{path} is not a record layout ({error}). Copy it from the phone again.") from None
        return layout

    def _camera(self) -> Camera:
        path = self.folder / "calibration.bin"
        size_px = self._videos[0].size_px if self._videos else None
        if not path.exists():
            return pupil_lens.assumed(size_px)
        try:
            lens = np.frombuffer(path.read_bytes(), _CALIBRATION, count=1)[0]
            return pupil_lens.calibrated(lens["matrix"], lens["distortion"], size_px)
        except ValueError:
            raise InputError(f"{path} is damaged. Copy it again, or delete it to assume a lens.") from None


def _parts(folder: Path, stream: str, suffix: str) -> list[Path]:
    """In numeric order, so that part 10 follows part 9."""
    pattern = re.compile(rf"{re.escape(stream)} ps(\d+){re.escape(suffix)}")
    found = {int(match[1]): path for path in folder.iterdir() if (match := pattern.fullmatch(path.name))}
    return [found[number] for number in sorted(found)]


def _gaze_parts(folder: Path) -> list[Path]:
    """Pupil Cloud adds one file at the full rate, which repeats the parts and so replaces them."""
    whole = folder / "gaze_200hz.raw"
    return [whole] if whole.exists() and whole.with_suffix(".time").exists() else _parts(folder, "gaze", ".raw")


def _times(path: Path) -> Iterator[int]:
    return _records(path.with_suffix(".time"), "<i8")


def _records(path: Path, layout: DTypeLike, fields: list[str] | None = None) -> Iterator[Any]:
    size = np.dtype(layout).itemsize
    try:
        with path.open("rb") as file:
            while chunk := file.read(size * _CHUNK_RECORDS):
                records = np.frombuffer(chunk, layout, count=len(chunk) // size)
                yield from (records[fields] if fields else records).tolist()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Copy the whole recording again.") from None
