"""H.264 pictures as devices send them: one access unit each, with start codes."""

from fractions import Fraction
from typing import NamedTuple

import av

from gazear.records.samples import Frame

START_CODE = b"\0\0\0\1"


class Encoded(NamedTuple):
    """A source that has its video as H.264 yields this before each `Frame`, so that it is recorded as it came."""

    timestamp_ns: int
    data: bytes


class Encoder:
    """Without delay or reordering, and with a key frame about every second."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._count = 0

    def encode(self, frame: Frame) -> Encoded:
        picture = frame.decoded or av.VideoFrame.from_ndarray(frame.bgr(), format="bgr24")
        width, height = (side // 2 * 2 for side in frame.size_px)
        codec = self._codec
        if codec is None or (codec.width, codec.height) != (width, height):
            codec = self._codec = av.CodecContext.create("h264", "w")
            codec.width, codec.height, codec.pix_fmt, codec.time_base = width, height, "yuv420p", Fraction(1, 30)
            codec.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "22", "g": "30", "threads": "1"}
        picture.pts, picture.time_base, picture.pict_type = (
            self._count,
            Fraction(1, 30),
            av.video.frame.PictureType.NONE,
        )
        self._count += 1
        return Encoded(frame.timestamp_ns, b"".join(map(bytes, codec.encode(picture))))
