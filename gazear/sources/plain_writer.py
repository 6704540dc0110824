"""Writes a plain recording."""

import csv
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av

from gazear.records.camera import Camera
from gazear.records.camera_file import save_camera
from gazear.records.samples import Frame, GazeSample, Mark
from gazear.sources.source import Item

_COLUMNS = {
    "gaze.csv": ("timestamp_ns", "x_px", "y_px", "pupil_mm"),
    "frames.csv": ("timestamp_ns",),
    "events.csv": ("timestamp_ns", "name"),
}


class PlainWriter:
    def __init__(self, folder: Path, camera: Camera) -> None:
        folder.mkdir(parents=True)
        save_camera(camera, folder / "camera.yaml")
        self._files = ExitStack()
        self._gaze, self._frames, self._marks = tables = [
            csv.writer(self._files.enter_context((folder / name).open("w", encoding="utf-8", newline="")))
            for name in _COLUMNS
        ]
        for table, columns in zip(tables, _COLUMNS.values(), strict=True):
            table.writerow(columns)
        self._video = self._files.enter_context(av.open(str(folder / "scene.mp4"), "w"))
        self._stream = self._video.add_stream("h264", Fraction(30), options={"preset": "veryfast", "bf": "0"})
        self._stream.width, self._stream.height = camera.size_px

    def write(self, item: Item) -> None:
        if isinstance(item, GazeSample):
            self._gaze.writerow(item[:4])
        elif isinstance(item, Mark):
            self._marks.writerow(item)
        elif isinstance(item, Frame):
            self._frames.writerow([item.timestamp_ns])
            self._video.mux(self._stream.encode(av.VideoFrame.from_ndarray(item.bgr(), format="bgr24")))

    def close(self) -> None:
        with self._files:
            self._video.mux(self._stream.encode())
