"""Pupil Cloud's Timeseries export, of Neon or Invisible."""

import json
from collections.abc import Iterator
from pathlib import Path

from gazear.records.camera import Camera
from gazear.records.errors import InputError
from gazear.records.events import Status
from gazear.records.samples import Frame, Mark
from gazear.sources import lenses
from gazear.sources.recordings.companion_recording import CompanionRecording
from gazear.sources.recordings.plain import frame_times, marks
from gazear.sources.recordings.recording import reading
from gazear.sources.recordings.table import Table
from gazear.sources.video import Video, only_video

GAZE_COLUMNS = ["timestamp [ns]", "gaze x [px]", "gaze y [px]"]
_NOT_WORN = {"0", "0.0", "0,0", "false", "False", "FALSE"}


class CloudRecording(CompanionRecording):
    @staticmethod
    def gaze_file(path: Path) -> Path | None:
        if not (file := path / "gaze.csv").exists():
            return None
        if (path / "enrichment_info.txt").exists():
            raise InputError(
                f"{path} is an enrichment export, whose gaze is on a reference image and not in the scene camera. "
                "Download the recordings as Timeseries Data + Scene Video instead."
            )
        try:
            Table(file, GAZE_COLUMNS)
        except InputError:
            return file if (path / "world_timestamps.csv").exists() else None
        return file

    def _open(self) -> None:
        path = only_video(self.folder)
        self._video = Video(path) if path else None
        self.has_video = self._video is not None
        self.camera = self._camera()
        self.duration_ns = self._marked_duration_ns()

    def _frames(self) -> Iterator[Frame | Status]:
        if self._video:
            yield from self._video.frames(frame_times(self.folder / "world_timestamps.csv"))

    def _marks(self) -> Iterator[Mark]:
        return marks(self.folder / "events.csv")

    def _positions(self) -> Iterator[tuple[int, float | None, float | None]]:
        table = Table(self._gaze_file, GAZE_COLUMNS, ["worn"])
        for time, x, y, worn in table.rows():
            if worn in _NOT_WORN:
                x = y = ""
            yield table.timestamp_ns(time), table.number(x, 1), table.number(y, 2)

    def _pupils(self) -> Iterator[tuple[int, float | None, float | None]]:
        if (path := self.folder / "3d_eye_states.csv").exists():
            eyes = ["pupil diameter left [mm]", "pupil diameter right [mm]", "pupil diameter [mm]"]
            table = Table(path, ["timestamp [ns]"], eyes)
            for time, left, right, both in table.rows():
                yield table.timestamp_ns(time), table.number(left or both, 1), table.number(right, 2)

    def _blinks(self) -> Iterator[tuple[int, int]]:
        if (path := self.folder / "blinks.csv").exists():
            table = Table(path, ["start timestamp [ns]", "end timestamp [ns]"])
            for start, end in table.rows():
                yield table.timestamp_ns(start), table.timestamp_ns(end)

    def _camera(self) -> Camera:
        path = self.folder / "scene_camera.json"
        size_px = self._video.size_px if self._video else None
        if not path.exists():
            return lenses.typical(size_px or lenses.NEON.size_px, lenses.NEON, lenses.INVISIBLE)
        with reading(path):
            lens = json.loads(path.read_bytes())
            # Invisible exports use the second name.
            distortion = lens.get("distortion_coefficients") or lens["dist_coefs"]
            return lenses.from_matrix(lens["camera_matrix"], distortion, size_px)
