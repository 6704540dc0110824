"""One RTP stream, through the RTSP library that ships with Pupil Labs' client.

The client's own readers hide sequence numbers and the end-of-picture flag, mistime packets when the
32-bit clock wraps, and listen on every interface. So the library under them is used directly.
"""

import asyncio
import logging
import socket
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from aiortsp.rtcp.parser import SR
from aiortsp.rtsp.connection import RTSPConnection
from aiortsp.rtsp.session import RTSPMediaSession
from aiortsp.transport import RTPTransportClient, TCPTransport, UDPTransport

from gazear.records.units import SECOND_NS
from gazear.sources.live.device import ANSWER_S
from gazear.sources.live.network import local_address

# Its failures reach the user as status events, not as log lines.
_quiet = logging.Logger("aiortsp", logging.CRITICAL + 1)
_MOST_UNTIMED = 5000


class Packet(NamedTuple):
    device_ns: int
    ticks: int
    sequence: int
    ends_picture: bool
    payload: bytes


class _Timer(RTPTransportClient):  # type: ignore[misc]
    """Gives packets their time by the latest sender report, holding those that come before the first."""

    def __init__(self, media: dict[str, Any], deliver: Callable[[Packet], None]) -> None:
        rtpmap = media["attributes"]["rtpmap"]
        self._payload_type, self._rate_hz, self._deliver = rtpmap["pt"], rtpmap["clockRate"], deliver
        self._report: tuple[int, int] | None = None
        self._untimed: deque[Any] = deque(maxlen=_MOST_UNTIMED)

    def handle_rtcp(self, rtcp: Any) -> None:
        for report in (each for each in rtcp.packets if isinstance(each, SR)):
            self._report = round(report.ntp * 1e6) * 1000, report.ts
            while self._untimed:
                self.handle_rtp(self._untimed.popleft())

    def handle_rtp(self, rtp: Any) -> None:
        if self._report is None:
            self._untimed.append(rtp)
        elif rtp.pt == self._payload_type:
            ticks = (rtp.ts - self._report[1] + 2**31) % 2**32 - 2**31
            device_ns = self._report[0] + ticks * SECOND_NS // self._rate_hz
            self._deliver(Packet(device_ns, rtp.ts, rtp.seq, bool(rtp.m), bytes(rtp.data)))


async def receive(url: str, begin: Callable[[dict[str, Any]], Callable[[Packet], None]], *, tcp: bool) -> None:
    """Stream until the connection ends. `begin` takes the SDP's media and returns the packet handler."""
    parts = urlsplit(url)
    local = await local_address(parts.hostname or "")

    class LocalTransport(UDPTransport):  # type: ignore[misc]
        @classmethod
        def get_socket_pair(cls) -> tuple[socket.socket, socket.socket]:
            return _port_pair(local)

    async with (
        RTSPConnection(parts.hostname, parts.port or 554, logger=_quiet, timeout=ANSWER_S) as connection,
        (TCPTransport if tcp else LocalTransport)(connection, logger=_quiet, timeout=0) as transport,
        RTSPMediaSession(connection, url, transport=transport, logger=_quiet) as session,
    ):
        media = min(session.sdp["medias"], key=lambda media: media["type"] == "audio")
        transport.subscribe(_Timer(media, begin(media)))
        await session.play()
        kept_alive = time.monotonic()
        while connection.running and transport.running:
            await asyncio.sleep(0.1)
            if time.monotonic() - kept_alive > session.session_keepalive / 2:
                await session.keep_alive()
                kept_alive = time.monotonic()
    raise ConnectionResetError


def _port_pair(address: str) -> tuple[socket.socket, socket.socket]:
    """RTP takes an even port, and RTCP the next."""
    while True:
        first, second = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        first.bind((address, 0))
        port = first.getsockname()[1]
        try:
            second.bind((address, port ^ 1))
        except OSError:
            first.close()
            second.close()
        else:
            return (second, first) if port % 2 else (first, second)
