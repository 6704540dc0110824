"""Neon and Invisible recordings as the phone writes them: raw arrays and videos, in numbered parts."""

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
from gazear.records.events import Status
from gazear.records.samples import Frame, Mark
from gazear.sources import lenses
from gazear.sources.recordings.companion_recording import CompanionRecording
from gazear.sources.recordings.recording import reading
from gazear.sources.video import Video

_GAZE = [("x", "<f4"), ("y", "<f4")]
_BLINK = [("event_type", "<i4"), ("start_timestamp_ns", "<i8"), ("end_timestamp_ns", "<i8")]
# Recordings from before eyelid data have no eye_state.dtype, and seven numbers for each eye.
_EYE_STATE = [field for eye in ("left", "right") for field in [(f"pupil_diameter_{eye}_mm", "<f4"), (eye, "V24")]]
_CHUNK_RECORDS = 1024


class NativeRecording(CompanionRecording):
    @staticmethod
    def gaze_file(path: Path) -> Path | None:
        return next(iter(_gaze_parts(path)), None)

    def _open(self) -> None:
        self._is_invisible = any(self.folder.glob("PI *"))
        scene = "PI world v1" if self._is_invisible else "Neon Scene Camera v1"
        self._videos = [Video(path) for path in _parts(self.folder, scene, ".mp4") if path.stat().st_size]
        self.has_video = bool(self._videos)
        self.camera = self._camera()
        self.duration_ns = self._marked_duration_ns()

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
        with reading(path):
            layout: np.dtype[np.void] = np.dtype(ast.literal_eval(path.read_text("ascii"))).newbyteorder("<")
            missing = {name for name, kind in default if kind[0] != "V"} - set(layout.names or ())
            if missing or layout.hasobject:
                raise ValueError(f"it needs the numbers {', '.join(sorted(missing))}")
        return layout

    def _camera(self) -> Camera:
        path, size_px = self.folder / "calibration.bin", self._videos[0].size_px if self._videos else None
        if self._is_invisible or not path.exists():
            usual = lenses.INVISIBLE if self._is_invisible else lenses.NEON
            return lenses.typical(size_px or usual.size_px, usual)
        with reading(path):
            lens = np.frombuffer(path.read_bytes(), lenses.CALIBRATION_BIN, count=1)[0]
            return lenses.from_matrix(lens["matrix"], lens["distortion"], size_px)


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
    with reading(path), path.open("rb") as file:
        while chunk := file.read(size * _CHUNK_RECORDS):
            records = np.frombuffer(chunk, layout, count=len(chunk) // size)
            yield from (records[fields] if fields else records).tolist()
