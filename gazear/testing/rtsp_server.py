"""As much of RTSP, RTP and RTCP as the Companion app's clients use."""

import asyncio
import re
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

from gazear.records.units import SECOND_NS
from gazear.sources.h264 import START_CODE

RATE_HZ = 90_000
_NTP_EPOCH_S = 2_208_988_800
_LARGEST_PAYLOAD = 1400
_MOST_UNSENT = 2**23


def nal_units(data: bytes) -> list[bytes]:
    return [unit.rstrip(b"\0") for unit in data.split(START_CODE[1:]) if unit.strip(b"\0")]


def fragments(data: bytes) -> Iterator[bytes]:
    """An access unit as RTP payloads: whole NAL units, or FU-A parts of those too long."""
    for unit in nal_units(data):
        if len(unit) <= _LARGEST_PAYLOAD:
            yield unit
            continue
        for at in range(1, len(unit), _LARGEST_PAYLOAD):
            flags = 128 * (at == 1) | 64 * (at + _LARGEST_PAYLOAD >= len(unit))
            yield bytes([unit[0] & 224 | 28, flags | unit[0] & 31]) + unit[at : at + _LARGEST_PAYLOAD]


class Subscriber:
    """One client of one stream, by UDP or inside its RTSP connection."""

    def __init__(self, stream: str, writer: asyncio.StreamWriter, udp: socket.socket, port: int | None) -> None:
        self.stream, self._writer, self._udp, self._port = stream, writer, udp, port
        self._sequence = 65_000
        self._reported: tuple[int, int] | None = None

    def packet(self, payload_type: int, ticks: int, payload: bytes, last: bool) -> bytes:
        self._sequence = (self._sequence + 1) % 2**16
        return struct.pack("!BBHII", 128, 128 * last | payload_type, self._sequence, ticks % 2**32, 1) + payload

    def report_if_due(self, ticks: int, device_ns: int) -> None:
        """A sender report ties ticks to the device's clock: before the first packet, then every second."""
        if self._reported is None or ticks - self._reported[0] >= RATE_HZ:
            self._reported, (seconds, rest_ns) = (ticks, device_ns), divmod(device_ns, SECOND_NS)
            ntp = (seconds + _NTP_EPOCH_S) % 2**32, (rest_ns << 32) // SECOND_NS
            self.send(struct.pack("!BBHIIIIII", 128, 200, 6, 1, *ntp, ticks % 2**32, 0, 0), channel=1)

    def send(self, packet: bytes, channel: int = 0) -> None:
        if self._writer.is_closing():
            return
        if self._port is not None:
            with suppress(OSError):
                self._udp.sendto(packet, (self._udp.getsockname()[0], self._port + channel))
        elif self._writer.transport.get_write_buffer_size() < _MOST_UNSENT:
            self._writer.write(struct.pack("!cBH", b"$", channel, len(packet)) + packet)


class RtspServer:
    def __init__(self, udp: socket.socket, describe: Callable[[str], str], on_play: Callable[[str], None]) -> None:
        self._udp, self._describe, self._on_play = udp, describe, on_play
        self.subscribers: list[Subscriber] = []

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        subscriber = None
        try:
            while True:
                if (first := await reader.readexactly(1)) == b"$":
                    await reader.readexactly(int.from_bytes((await reader.readexactly(3))[1:]))
                    continue
                request = (first + await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                method, stream = request.split()[0], "gaze" if "camera=gaze" in request else "video"
                sequence = re.search(r"(?i)cseq: *(\d+)", request)
                headers, body = {"CSeq": sequence[1] if sequence else "0"}, ""
                if method == "OPTIONS":
                    headers["Public"] = "OPTIONS, DESCRIBE, SETUP, PLAY, TEARDOWN"
                elif method == "DESCRIBE":
                    body = self._describe(stream)
                    headers |= {"Content-Type": "application/sdp", "Content-Length": str(len(body))}
                elif method == "SETUP":
                    port = re.search(r"client_port=(\d+)-\d+", request)
                    subscriber = Subscriber(stream, writer, self._udp, int(port[1]) if port else None)
                    transport = f"RTP/AVP;unicast;{port[0]}" if port else "RTP/AVP/TCP;unicast;interleaved=0-1"
                    headers |= {"Transport": transport, "Session": "1"}
                elif method == "PLAY" and subscriber and subscriber not in self.subscribers:
                    self.subscribers.append(subscriber)
                    self._on_play(subscriber.stream)
                lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                writer.write(f"RTSP/1.0 200 OK\r\n{lines}\r\n{body}".encode())
        finally:
            self.subscribers = [each for each in self.subscribers if each is not subscriber]
