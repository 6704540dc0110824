"""Puts H.264 pictures back together from RTP packets (RFC 6184), through loss and reordering."""

from collections.abc import Iterator
from typing import NamedTuple

from gazear.sources.h264 import START_CODE
from gazear.sources.live.rtsp import Packet

_SLICE, _KEY_SLICE, _AGGREGATE, _FRAGMENT = 1, 5, 24, 28
_PICTURES_OF_PATIENCE = 2
_LARGEST_PICTURE = 2**24


class AccessUnit(NamedTuple):
    device_ns: int
    data: bytes
    key: bool


class Assembler:
    def __init__(self) -> None:
        self._waiting: dict[int, Packet] = {}
        self._next: int | None = None
        self._latest: Packet | None = None
        self._data, self._kinds = bytearray(), set[int]()
        self._in_fragment = False
        self._ended_ticks: int | None = None
        self._trust_end_flag = True
        self.lost_packets = 0

    def add(self, packet: Packet) -> Iterator[AccessUnit]:
        self._next = packet.sequence if self._next is None else self._next
        if (packet.sequence - self._next) % 2**16 >= 2**16 - 1000:
            return
        self._waiting[packet.sequence] = packet
        while self._waiting:
            if self._next not in self._waiting:
                if (
                    len({each.ticks for each in self._waiting.values()}) < _PICTURES_OF_PATIENCE
                    and len(self._waiting) < 2000
                ):
                    return
                missing = min((sequence - self._next) % 2**16 for sequence in self._waiting)
                self.lost_packets += missing
                # The decoder hides a missing part far better than it does a spliced one.
                self._next, self._in_fragment = (self._next + missing) % 2**16, False
            following, self._next = self._waiting.pop(self._next), (self._next + 1) % 2**16
            yield from self._take(following)

    def _take(self, packet: Packet) -> Iterator[AccessUnit]:
        if packet.ticks == self._ended_ticks:
            # This sender flags the end of every slice, so only the next picture's start can be believed.
            self._trust_end_flag = False
            return
        if self._latest and packet.ticks != self._latest.ticks:
            yield from self._finish(self._latest)
        if len(packet.payload) < 2 or len(self._data) > _LARGEST_PICTURE:
            return
        self._latest, payload = packet, packet.payload
        if payload[0] & 31 == _FRAGMENT:
            if payload[1] & 128:
                self._begin(bytes([payload[0] & 224 | payload[1] & 31]))
                self._in_fragment = True
            self._data += payload[2:] if self._in_fragment else b""
        elif payload[0] & 31 == _AGGREGATE:
            at = 1
            while (size := int.from_bytes(payload[at : at + 2])) and at + 2 < len(payload):
                self._begin(payload[at + 2 : (at := at + 2 + size)])
        else:
            self._begin(payload)
        if packet.ends_picture and self._trust_end_flag:
            yield from self._finish(packet)

    def _begin(self, unit: bytes) -> None:
        self._data += START_CODE + unit
        self._kinds.add(unit[0] & 31)

    def _finish(self, packet: Packet) -> Iterator[AccessUnit]:
        """Parameter sets on their own are kept for the picture that follows."""
        if self._kinds & {_SLICE, _KEY_SLICE}:
            yield AccessUnit(packet.device_ns, bytes(self._data), _KEY_SLICE in self._kinds)
            self._ended_ticks = packet.ticks
        elif len(self._data) <= _LARGEST_PICTURE:
            return
        self._latest, self._data, self._kinds, self._in_fragment = None, bytearray(), set(), False
