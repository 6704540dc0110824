"""Pupil Capture's Network API."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

import msgpack
import zmq
import zmq.asyncio

from gazear.records.samples import GazeSample, Mark
from gazear.records.units import SECOND_NS
from gazear.testing.emulator import LOOPBACK, Emulator, Shot

# Pupil time counts from an arbitrary moment, and seconds as floats would lose precision at Unix times.
_EPOCH_S = 1_700_000_000


class CoreEmulator(Emulator):
    scheme = "core"

    async def _listen(self, stack: AsyncExitStack) -> None:
        """Only the first port stays the same over a restart, as with Capture."""
        context = zmq.asyncio.Context()
        stack.callback(context.destroy, linger=0)
        remote, self._out, self._in = (context.socket(kind) for kind in (zmq.REP, zmq.XPUB, zmq.SUB))
        try:
            remote.bind(f"tcp://{LOOPBACK}:{self.port or '*'}")
        except zmq.ZMQError as error:
            raise OSError(error.errno, error.strerror) from None
        self.port = int(remote.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        self._ports = {
            name: str(socket.bind_to_random_port(f"tcp://{LOOPBACK}"))
            for name, socket in ((b"SUB_PORT", self._out), (b"PUB_PORT", self._in))
        }
        self._in.subscribe(b"")
        for work in (self._answer(remote), self._note_subscriptions(), self._forward()):
            stack.callback(asyncio.create_task(work).cancel)

    async def _answer(self, remote: zmq.asyncio.Socket) -> None:
        while request := await remote.recv_multipart():
            answers = self._ports | {b"t": repr(self._pupil_time_s(None)), b"v": "3.5.1"}
            if len(request) > 1:
                await self._out.send_multipart(request)
            await remote.send_string(
                "Message forwarded." if len(request) > 1 else answers.get(request[0], "Unknown command.")
            )

    async def _note_subscriptions(self) -> None:
        while note := await self._out.recv():
            for stream, topic in (("gaze", b"gaze.3d.01."), ("video", b"frame.world")):
                if note[0] and topic.startswith(note[1:]):
                    self._subscribed(stream)

    async def _forward(self) -> None:
        while message := await self._in.recv_multipart():
            await self._out.send_multipart(message)

    def _send_gaze(self, sample: GazeSample) -> None:
        width, height = self.source.camera.size_px
        when = {"timestamp": self._pupil_time_s(sample.timestamp_ns), "confidence": float(sample.x_px is not None)}
        pupil = {"id": 0, "method": "pye3d", "norm_pos": [0.5, 0.5], "diameter_3d": sample.pupil_mm or 0.0, **when}
        self._publish("gaze", "pupil.0.3d", pupil)
        if not self._now.uncalibrated:
            place = [(sample.x_px or 0) / width, 1 - (sample.y_px or 0) / height]
            gaze = {"news": 1} if self._now.unknown_payload else {"norm_pos": place, "base_data": [pupil], **when}
            self.samples_sent += self._publish("gaze", "gaze.3d.01.", gaze)

    def _send_shot(self, shot: Shot) -> None:
        width, height = self.source.camera.size_px
        about = {"width": width, "height": height, "index": self.frames_sent, "format": "jpeg"}
        self.frames_sent += self._publish(
            "video", "frame.world", about | {"timestamp": self._pupil_time_s(shot.timestamp_ns)}, shot.data
        )

    def _send_press(self, mark: Mark) -> None:
        self._publish(
            "gaze",
            "annotation",
            {"label": mark.name, "timestamp": self._pupil_time_s(mark.timestamp_ns), "duration": 0},
        )

    def _publish(self, stream: str, topic: str, message: dict[str, Any], *raw: bytes) -> bool:
        parts = [topic.encode(), msgpack.packb({"topic": topic, **message}), *raw]
        return self._transmit(stream, lambda: self._out.send_multipart(parts))

    def _pupil_time_s(self, timestamp_ns: int | None) -> float:
        return (self.device_ns(timestamp_ns) - (not self._recorded_clock) * _EPOCH_S * SECOND_NS) / SECOND_NS
