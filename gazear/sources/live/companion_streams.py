"""The gaze and scene packets of the Neon and Invisible Companion apps."""

import base64
import math
import time
from dataclasses import replace
from functools import partial
from typing import Any

import av
from pupil_labs.realtime_api.streaming import gaze
from pupil_labs.realtime_api.streaming.base import RTSPData

from gazear.records.camera import Camera
from gazear.records.samples import GazeSample
from gazear.sources.h264 import START_CODE, Encoded
from gazear.sources.live.device import Link
from gazear.sources.live.inbox import Picture
from gazear.sources.live.rtp_video import Assembler
from gazear.sources.live.rtsp import Packet
from gazear.sources.pupil_size import mean_pupil_mm
from gazear.sources.source import Item
from gazear.sources.video import to_frame

_PAYLOADS: dict[int, Any] = {
    9: gaze.GazeData,
    17: gaze.DualMonocularGazeData,
    25: gaze.BinoAndDualMonoGazeData,
    65: gaze.EyestateGazeData,
    89: gaze.EyestateEyelidGazeData,
    105: gaze.EyestateEyelidDualMonoGazeData,
}
_TAKEN_OFF_S = 1.0


class GazeStream:
    def __init__(self, link: Link, media: dict[str, Any]) -> None:
        self._link, self._worn_at = link, time.monotonic()

    def __call__(self, packet: Packet) -> None:
        link = self._link
        if len(packet.payload) not in _PAYLOADS:
            message = "The phone sends gaze in a layout that is unknown here; it is skipped. Upgrade gazear."
            link.say("unknown_payload", message)
            return
        timestamp_ns = link.stamp("gaze", packet.device_ns)
        datum = _PAYLOADS[len(packet.payload)].from_raw(RTSPData(packet.payload, 0))
        eyes = [datum] if hasattr(datum, "x") else [datum.left, datum.right]
        x, y = sum(eye.x for eye in eyes) / len(eyes), sum(eye.y for eye in eyes) / len(eyes)
        pupils_mm = [mm for eye in ("left", "right") if (mm := getattr(datum, f"pupil_diameter_{eye}", 0)) > 0]
        if datum.worn and math.isfinite(x + y):
            link.inbox.put(GazeSample(timestamp_ns, x, y, mean_pupil_mm(pupils_mm)))
        else:
            link.inbox.put(GazeSample(timestamp_ns, None, None))
        if datum.worn:
            self._worn_at = time.monotonic()
            if link.has_said("worn"):
                link.say("worn", "The glasses are worn again.", "info", topic="worn")
        elif time.monotonic() - self._worn_at > _TAKEN_OFF_S:
            link.say("not_worn", "The glasses are not being worn, so there is no gaze.", "info", topic="worn")


class SceneStream:
    def __init__(self, link: Link, camera: Camera, media: dict[str, Any]) -> None:
        self._camera: Camera | None = camera
        self._link, self._assembler = link, Assembler()
        listed = media["attributes"].get("fmtp", {}).get("sprop-parameter-sets", "")
        units = (base64.b64decode(each).removeprefix(START_CODE) for each in listed.split(",") if each)
        self._parameter_sets = b"".join(START_CODE + unit for unit in units)
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1
        self._started = False

    def __call__(self, packet: Packet) -> None:
        self._link.heard_at["video"] = time.monotonic()
        for device_ns, data, key in self._assembler.add(packet):
            self._started |= key
            if self._started:
                unit = Encoded(self._link.stamp("video", device_ns), self._parameter_sets + data if key else data)
                self._link.inbox.put(Picture(unit.timestamp_ns, partial(self._decode, unit)))
        if self._assembler.lost_packets:
            message = "Video packets are being lost. Move closer to the access point, or add ?transport=tcp."
            self._link.say("packet_loss", message)

    def _decode(self, unit: Encoded, wanted: bool) -> list[Item]:
        """Even an unwanted picture is decoded, since the next ones build on it."""
        packet = av.Packet(unit.data)
        packet.pts = unit.timestamp_ns
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            return []
        frames = [to_frame(picture.pts or unit.timestamp_ns, picture) for picture in pictures if wanted]
        if not pictures:
            return []
        camera, self._camera = self._camera, None
        if camera is None:
            return [unit, *frames]
        # A calibration does not state its image size. It is the video's, if the centre fits that.
        fits = abs(2 * camera.centre_px[0] / pictures[0].width - 1) < 0.15 and not camera.assumed
        return [replace(camera, size_px=(pictures[0].width, pictures[0].height)) if fits else camera, unit, *frames]
