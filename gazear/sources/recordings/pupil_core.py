"""Pupil Core: a folder from Capture, or an export from Player."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from gazear.records.camera import Camera
from gazear.records.events import Status
from gazear.records.samples import Frame, GazeSample, Mark
from gazear.sources import lenses
from gazear.sources.core_messages import LEAST_CONFIDENCE, to_pixels, to_sample, unpack
from gazear.sources.recordings.eye_state import with_eye_state
from gazear.sources.recordings.recording import Recording, reading
from gazear.sources.recordings.table import Table
from gazear.sources.video import Video

_EXPORT = "gaze_positions.csv"


class CoreRecording(Recording):
    @staticmethod
    def gaze_file(path: Path) -> Path | None:
        """Gaze as it was recorded; else this export; else the latest export."""
        found = [*path.glob("gaze.pldata"), *path.glob("*_gaze.pldata"), *path.glob(_EXPORT)]
        found += sorted(path.glob(f"exports/*/{_EXPORT}"), reverse=True)
        return next((file for file in found if file.stat().st_size), found[0] if found else None)

    def _open(self) -> None:
        self._here = here = self._gaze_file.parent
        self._home = here.absolute().parents[1] if here.absolute().parent.name == "exports" else here
        videos = (folder / name for folder in (here, self._home) for name in ("world.mp4", "world.mjpeg"))
        self._video = next((Video(path) for path in videos if path.exists()), None)
        self.has_video = self._video is not None
        self._origin_s, self._origin_us = 0.0, 0
        if (path := self._home / "info.player.json").exists():
            with reading(path):
                info = json.loads(path.read_bytes())
                self._origin_s, self._origin_us = (
                    float(info["start_time_synced_s"]),
                    round(info["start_time_system_s"] * 1e6),
                )
                self.duration_ns = round(info["duration_s"] * 1e9)
        self.camera = self._camera()

    def _gaze(self) -> Iterator[GazeSample]:
        if self._gaze_file.name == _EXPORT:
            yield from with_eye_state(self._exported_positions(), self._exported_pupils(), ())
            return
        with reading(self._gaze_file):
            for message in _messages(self._gaze_file):
                yield to_sample(message, self._ns(message["timestamp"]), self.camera.size_px)

    def _frames(self) -> Iterator[Frame | Status]:
        if self._video:
            with reading(path := self._video.path.with_name("world_timestamps.npy")):
                times_s = np.load(path, mmap_mode="r")
            yield from self._video.frames(map(self._ns, times_s))

    def _marks(self) -> Iterator[Mark]:
        if (path := self._here / "annotations.csv").exists():
            table = Table(path, ["timestamp", "label"])
            yield from (Mark(self._time(table, time), label) for time, label in table.rows())
        # Player's file repeats Capture's, with the user's edits.
        files = [self._here / f"{name}.pldata" for name in ("annotation_player", "annotation")]
        if recorded := next((file for file in files if file.exists() and file.stat().st_size), None):
            with reading(recorded):
                yield from (Mark(self._ns(each["timestamp"]), str(each["label"])) for each in _messages(recorded))

    def _exported_positions(self) -> Iterator[tuple[int, float | None, float | None]]:
        table = Table(self._gaze_file, ["gaze_timestamp", "confidence", "norm_pos_x", "norm_pos_y"])
        for time, *cells in table.rows():
            confidence, x, y = (table.number(cell, column) for column, cell in enumerate(cells, 1))
            if x is None or y is None or (confidence or 0) < LEAST_CONFIDENCE:
                yield self._time(table, time), None, None
            else:
                yield self._time(table, time), *to_pixels(x, y, self.camera.size_px)

    def _exported_pupils(self) -> Iterator[tuple[int, float | None, float | None]]:
        if (path := self._here / "pupil_positions.csv").exists():
            table = Table(path, ["pupil_timestamp", "eye_id", "confidence"], ["diameter_3d"])
            latest_mm: dict[bool, float | None] = {}
            for time, eye, confidence, diameter in table.rows():
                if diameter:
                    sure = (table.number(confidence, 2) or 0) >= LEAST_CONFIDENCE
                    latest_mm[eye == "1"] = table.number(diameter, 3) if sure else None
                    yield self._time(table, time), latest_mm.get(True), latest_mm.get(False)

    def _time(self, table: Table, cell: str) -> int:
        seconds = table.number(cell, 0)
        return table.fail("the timestamp is missing. Export the file again") if seconds is None else self._ns(seconds)

    def _ns(self, pupil_time_s: float) -> int:
        return (round((pupil_time_s - self._origin_s) * 1e6) + self._origin_us) * 1000

    def _camera(self) -> Camera:
        path, size_px = self._home / "world.intrinsics", self._video.size_px if self._video else None
        if path.exists():
            with reading(path):
                for lens in unpack(path.read_bytes()).values():
                    if isinstance(lens, dict) and size_px in (None, size := tuple(lens["resolution"])):
                        fisheye = lens["cam_type"] == "fisheye"
                        return lenses.from_matrix(lens["camera_matrix"], lens["dist_coefs"], size, fisheye=fisheye)
        return lenses.typical_core(size_px or lenses.CORE.size_px)


def _messages(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        for _, packed in msgpack.Unpacker(file):
            yield unpack(packed)
