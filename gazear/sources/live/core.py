"""Pupil Core, through Pupil Capture's Network API."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import zmq
import zmq.asyncio

from gazear.records.samples import Frame, Mark
from gazear.records.units import Image
from gazear.sources import lenses
from gazear.sources.core_messages import to_sample, unpack
from gazear.sources.live.address import Address
from gazear.sources.live.device import ANSWER_S, Device, Link, Trouble
from gazear.sources.live.inbox import Picture
from gazear.sources.source import Item

_POLL_S = 0.25
_SIZE_WAIT_S = 1.0


class CoreSource(Device):
    """It only listens and asks: Capture's clock and frame format are shared with other clients."""

    press_events = ("*",)

    def __init__(self, address: Address) -> None:
        address.allow()
        host, self._port = address.host_and_port(50020)
        self._host, self.name, self.camera = host or "127.0.0.1", address.url, lenses.CORE
        self._unsized: list[tuple[dict[str, Any], int]] | None = []
        """Gaze is a share of the image, so it waits briefly for the first frame to tell the size."""

    def _unreachable(self) -> str:
        return "Check that Pupil Capture is running, and the port under its Network API menu (usually 50020)."

    async def _connect(self, link: Link) -> None:
        context = zmq.asyncio.Context()
        try:
            remote = self._socket(context, zmq.REQ, self._port)
            port = int(await _ask(remote, "SUB_PORT"))
            # Frames have a socket of their own, so that their bulk never delays gaze.
            data, frames = self._socket(context, zmq.SUB, port), self._socket(context, zmq.SUB, port)
            for topic in ("gaze", "annotation"):
                data.subscribe(topic)
            frames.subscribe("frame.world")
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_each_message(link, data, self._on_data))
                tasks.create_task(_each_message(link, frames, self._on_frame))
                await self._watch(link, remote, data, port)
        finally:
            context.destroy(linger=0)

    def _socket(self, context: zmq.asyncio.Context, kind: int, port: int) -> zmq.asyncio.Socket:
        socket = context.socket(kind)
        socket.connect(f"tcp://{self._host}:{port}")
        return socket

    async def _watch(self, link: Link, remote: zmq.asyncio.Socket, data: zmq.asyncio.Socket, port: int) -> None:
        since, hearing_pupils = time.monotonic(), False
        while int(await _ask(remote, "SUB_PORT")) == port:
            asked_ns = time.monotonic_ns()
            pupil_time_s = float(await _ask(remote, "t"))
            link.clock.measure(_to_ns(pupil_time_s), (asked_ns + time.monotonic_ns()) // 2)
            if time.monotonic() - since > _SIZE_WAIT_S:
                self._release_unsized(link)
            # Pupil messages outnumber all others, and are needed only to explain missing gaze.
            if hearing_pupils != (hearing_pupils := link.silent("gaze", since, 0.5)):
                (data.subscribe if hearing_pupils else data.unsubscribe)("pupil")
            if not link.silent("gaze", since):
                self._note_health(link, since)
            elif "pupil" in link.heard_at and not link.silent("pupil", 0):
                link.say("not_calibrated", "Pupil data but no gaze: calibrate first, in Pupil Capture.", topic="link")
            else:
                message = f"Connected to {self.name}, but no packets come. Check that its eye cameras are on."
                link.say("no_packets", message, topic="link")
            await asyncio.sleep(_POLL_S)
        raise Trouble("disconnected", f"{self.name} was restarted.")

    def _on_data(self, link: Link, topic: bytes, message: dict[str, Any], raw: list[bytes]) -> None:
        if topic.startswith(b"pupil"):
            link.heard_at["pupil"] = time.monotonic()
        elif topic.startswith(b"annotation"):
            link.inbox.put(Mark(link.clock.corrected(_to_ns(message["timestamp"])), str(message["label"])))
        else:
            timestamp_ns = link.stamp("gaze", _to_ns(message["timestamp"]))
            sample = to_sample(message, timestamp_ns, self.camera.size_px)
            link.inbox.put(sample) if self._unsized is None else self._unsized.append((message, timestamp_ns))

    def _on_frame(self, link: Link, topic: bytes, message: dict[str, Any], raw: list[bytes]) -> None:
        size_px = int(message["width"]), int(message["height"])
        if size_px != self.camera.size_px or "video" not in link.heard_at:
            self.camera = lenses.typical_core(size_px)
            link.inbox.put(self.camera)
        self._release_unsized(link)
        timestamp_ns = link.stamp("video", _to_ns(message["timestamp"]))
        link.inbox.put(
            Picture(timestamp_ns, partial(_decode, link, timestamp_ns, str(message["format"]), size_px, raw[0]))
        )

    def _release_unsized(self, link: Link) -> None:
        for message, timestamp_ns in self._unsized or ():
            link.inbox.put(to_sample(message, timestamp_ns, self.camera.size_px))
        self._unsized = None


def _to_ns(pupil_time_s: float) -> int:
    return round(pupil_time_s * 1e6) * 1000


async def _ask(remote: zmq.asyncio.Socket, request: str) -> str:
    async with asyncio.timeout(ANSWER_S):
        await remote.send_string(request)
        return await remote.recv_string()


async def _each_message(
    link: Link, socket: zmq.asyncio.Socket, handle: Callable[[Link, bytes, dict[str, Any], list[bytes]], None]
) -> None:
    while True:
        parts = await socket.recv_multipart()
        try:
            handle(link, parts[0], unpack(parts[1]), parts[2:])
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            link.say("unknown_payload", "Pupil Capture sends messages that are unknown here; they are skipped.")
        # A socket that always has more would otherwise never let the watchdog run.
        await asyncio.sleep(0)


def _decode(link: Link, timestamp_ns: int, kind: str, size_px: tuple[int, int], raw: bytes, wanted: bool) -> list[Item]:
    (width, height), data = size_px, np.frombuffer(raw, np.uint8)
    if not wanted:
        return []
    if kind == "jpeg" and raw and (grey := cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)) is not None:
        return [Frame(timestamp_ns, grey, partial(_jpeg_colour, data))]
    if kind == "bgr" and len(data) == 3 * width * height > 0:
        return [Frame.from_bgr(timestamp_ns, data.reshape(height, width, 3))]
    if kind in ("gray", "yuv") and len(data) >= width * height > 0:
        return [Frame(timestamp_ns, data[: width * height].reshape(height, width))]
    link.say("unknown_frames", "Some scene frames cannot be read. Set the Network API's frame format to JPEG.")
    return []


def _jpeg_colour(data: Image) -> Image:
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
