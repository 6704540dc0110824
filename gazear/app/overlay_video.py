"""The `--video` file."""

from fractions import Fraction
from pathlib import Path

import av

from gazear.app.engine import Output
from gazear.app.overlay import draw
from gazear.records.errors import InputError
from gazear.records.files import set_aside
from gazear.records.units import MILLISECOND_NS

_SUFFIXES = (".mp4", ".mkv", ".mov")
_TICK = Fraction(1, 1000)


class OverlayVideo:
    def __init__(self, path: Path, margin_deg: float) -> None:
        if path.suffix.lower() not in _SUFFIXES or path.is_dir():
            raise InputError(f"{path} is not a video's name. End it in {' or '.join(_SUFFIXES)}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.set_aside = set_aside(path)
        """Where an earlier file of that name was moved to."""
        path.touch()
        self._margin_deg = margin_deg
        self._container = av.open(str(path.absolute()), "w")
        self._stream = self._container.add_stream("h264", 30, options={"preset": "veryfast", "crf": "23"})
        self._stream.codec_context.time_base = _TICK
        self._first_ns: int | None = None
        self._ticks = -1

    def write(self, output: Output) -> None:
        for shot in output.shots:
            if self._first_ns is None:
                self._first_ns = shot.frame.timestamp_ns
                self._stream.width, self._stream.height = (side // 2 * 2 for side in shot.frame.size_px)
            self._ticks = max((shot.frame.timestamp_ns - self._first_ns) // MILLISECOND_NS, self._ticks + 1)
            frame = av.VideoFrame.from_ndarray(draw(shot, self._margin_deg), format="bgr24")
            frame.pts, frame.time_base = self._ticks, _TICK
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
