"""The Neon and Invisible Companion apps."""

import asyncio
import base64
import socket
import struct
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import numpy as np
from aiohttp import web
from zeroconf import ServiceInfo
from zeroconf.asyncio import AsyncZeroconf

from gazear.records.errors import InputError
from gazear.records.samples import Frame, GazeSample
from gazear.records.units import MILLISECOND_NS, SECOND_NS
from gazear.sources.h264 import Encoder
from gazear.sources.lenses import CALIBRATION_BIN
from gazear.sources.live.discovery import NAME_PREFIX, SERVICE_TYPE
from gazear.testing import tcp
from gazear.testing.emulator import LOOPBACK, Emulator, Shot
from gazear.testing.rtsp_server import RATE_HZ, RtspServer, fragments, nal_units

_PAYLOAD_TYPES = {"video": 96, "gaze": 99}
_CALIBRATION_BYTES = 803


class NeonEmulator(Emulator):
    """Set `payload_bytes`, `battery_percent`, `advertise` or `first_ticks` before entering it."""

    scheme, _server = "neon", "neon.local."
    payload_bytes = 89
    """Which of the six gaze layouts to send: 9, 17, 25, 65, 89 or 105."""
    battery_percent = 80
    advertise = False
    """Whether to answer discovery, on loopback."""
    first_ticks = 0
    """Where the 32-bit RTP clock starts."""
    _rtsp_port = _echo_port = 0
    _encoder: Encoder | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {} if self._serves_lens() else super().options

    def _serves_lens(self) -> bool:
        return self.scheme == "neon" and self.source.camera.model == "rational"

    async def _listen(self, stack: AsyncExitStack) -> None:
        if self.payload_bytes not in (9, 17, 25, 65, 89, 105):
            raise InputError(f"no gaze layout has {self.payload_bytes} bytes.")
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind((LOOPBACK, 0))
        self._rtsp = RtspServer(udp, self._describe, self._subscribed)
        self._rtsp_port = await tcp.listen(stack, self._rtsp.serve, self._rtsp_port)
        self._echo_port = await tcp.listen(stack, self._echo, self._echo_port)
        application = web.Application()
        application.add_routes([web.get("/api/status", self._status), web.get("/calibration.bin", self._calibration)])
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.05)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, LOOPBACK, self.port).start()
        self.port = runner.addresses[0][1]
        if self.advertise:
            name = f"{NAME_PREFIX}Emulator:{self.port}.{SERVICE_TYPE}"
            service = ServiceInfo(SERVICE_TYPE, name, self.port, server=self._server, parsed_addresses=[LOOPBACK])
            network = await stack.enter_async_context(AsyncZeroconf([LOOPBACK]))
            await network.async_register_service(service, cooperating_responders=True)

    async def _status(self, request: web.Request) -> web.StreamResponse:
        phone = {
            "battery_level": self.battery_percent,
            "battery_state": "OK",
            "device_id": str(self.port),
            "device_name": "Emulator",
            "ip": LOOPBACK,
            "memory": 2**36,
            "memory_state": "OK",
            "time_echo_port": self._echo_port,
        }
        hardware = {"version": "2.0" if self.scheme == "neon" else "1.0", "module_serial": "000000"}
        parts = [{"model": "Phone", "data": phone}, {"model": "Hardware", "data": hardware}]
        for sensor, connected in (("gaze", True), ("world", self.source.has_video)):
            stream = {"ip": LOOPBACK, "port": self._rtsp_port, "params": f"camera={sensor}", "protocol": "rtsp"}
            state = {"sensor": sensor, "conn_type": "DIRECT", "connected": connected, "stream_error": False}
            parts.append({"model": "Sensor", "data": state | stream})
        pushes = web.WebSocketResponse()
        if not pushes.can_prepare(request):
            return web.json_response({"message": "Success", "result": parts})
        await pushes.prepare(request)
        for part in parts:
            await pushes.send_json(part)
        async for _ in pushes:
            pass
        return pushes

    async def _calibration(self, request: web.Request) -> web.Response:
        if not self._serves_lens():
            raise web.HTTPNotFound
        camera, lens = self.source.camera, np.zeros(1, CALIBRATION_BIN)
        (fx, fy), (cx, cy) = camera.focal_px, camera.centre_px
        lens[0] = b"\x01000000", [fx, 0, cx, 0, fy, cy, 0, 0, 1], (*camera.distortion, *[0] * 8)[:8]
        return web.Response(body=lens.tobytes().ljust(_CALIBRATION_BYTES, b"\0"))

    async def _echo(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while asked := await reader.readexactly(8):
            writer.write(asked + struct.pack("!Q", max(self.device_ns() // MILLISECOND_NS, 0)))

    def _describe(self, stream: str) -> str:
        number, encoding = _PAYLOAD_TYPES[stream], "com.pupillabs.gaze1" if stream == "gaze" else "H264"
        lines = ["v=0", f"m=video 0 RTP/AVP {number}", f"a=rtpmap:{number} {encoding}/{RATE_HZ}"]
        if stream == "video":
            width, height = self.source.camera.size_px
            units = nal_units(Encoder().encode(Frame(0, np.zeros((height, width), np.uint8))).data)
            listed = ",".join(base64.b64encode(unit).decode() for unit in units if unit[0] & 31 in (7, 8))
            lines.append(f"a=fmtp:{number} packetization-mode=1;sprop-parameter-sets={listed}")
        return "\r\n".join(lines) + "\r\n"

    def _encode(self, frame: Frame) -> bytes:
        self._encoder = self._encoder or Encoder()
        return self._encoder.encode(frame).data

    def _send_gaze(self, sample: GazeSample) -> None:
        """The protocol can say that gaze is lost only by saying that the glasses are off."""
        point = struct.pack("!ff", sample.x_px or 0, sample.y_px or 0)
        base = point + (b"\0" if sample.x_px is None else b"\xff")
        state, lids = struct.pack("!7f", sample.pupil_mm or 0, 0, 0, 0, 0, 0, 1) * 2, bytes(24)
        layouts = [
            base,
            base + point,
            base + 2 * point,
            base + state,
            base + state + lids,
            base + state + lids + 2 * point,
        ]
        payload = (
            bytes(21)
            if self._now.unknown_payload
            else next(each for each in layouts if len(each) == self.payload_bytes)
        )
        self.samples_sent += self._send("gaze", sample.timestamp_ns, [payload])

    def _send_shot(self, shot: Shot) -> None:
        self.frames_sent += self._send("video", shot.timestamp_ns, list(fragments(shot.data)))

    def _send(self, stream: str, timestamp_ns: int, payloads: list[bytes]) -> bool:
        ticks, sent = self.first_ticks + round((timestamp_ns - self._first_ns) * RATE_HZ / SECOND_NS), False
        for subscriber in self._rtsp.subscribers:
            if subscriber.stream == stream:
                subscriber.report_if_due(ticks, self.device_ns(timestamp_ns))
                for number, payload in enumerate(payloads, 1):
                    packet = subscriber.packet(_PAYLOAD_TYPES[stream], ticks, payload, number == len(payloads))
                    sent |= self._transmit(stream, partial(subscriber.send, packet))
        return sent


class InvisibleEmulator(NeonEmulator):
    scheme, _server = "invisible", "pi.local."
    payload_bytes = 9
