"""SMI's iView X, as used with the HED, through its UDP remote commands."""

import asyncio
import math
from contextlib import closing

from gazear.records.samples import GazeSample
from gazear.sources import lenses
from gazear.sources.live.address import Address
from gazear.sources.live.device import ANSWER_S, Link, Trouble
from gazear.sources.live.gaze_only import GazeOnlyDevice
from gazear.sources.live.network import local_address, resolve

FORMAT = "%TU %ET %SX %SY %DX %DY"
PUPIL_UNITS_PER_MM = 320.0
"""The protocol's unit is 1/32 px of the eye image, and it has no millimetres. This assumes 10 px to one."""


def parse_sample(fields: list[str], pupil_units_per_mm: float) -> GazeSample:
    """The fields after ET_SPL. With two eyes each token has two values, left first."""
    numbers = [float(field) for field in fields[2:]]
    eyes = 2 if fields[1].lower() == "b" else 1
    if fields[1].lower() not in ("l", "r", "b") or len(numbers) != 4 * eyes:
        raise ValueError(fields)
    timestamp_ns = int(fields[0]) * 1000
    # An eye that is lost is at 0, 0.
    found = [eye for eye in (numbers[first::eyes] for first in range(eyes)) if any(eye[:2]) and math.isfinite(sum(eye))]
    if not found:
        return GazeSample(timestamp_ns, None, None)
    x, y, across, down = (sum(values) / len(found) for values in zip(*found, strict=True))
    return GazeSample(timestamp_ns, x, y, (across + down) / 2 / pupil_units_per_mm or None)


class _Replies(asyncio.DatagramProtocol):
    def __init__(self, link: Link, tracker: str, pupil_units_per_mm: float) -> None:
        self._link, self._tracker, self._pupil_units_per_mm = link, tracker, pupil_units_per_mm
        self.answered, self.formatted = asyncio.Event(), False

    def datagram_received(self, data: bytes, sender: tuple[str, int]) -> None:
        if sender[0] != self._tracker:
            return
        self.answered.set()
        for line in data.decode("latin-1").replace("\0", "").splitlines():
            command, *fields = line.split() or [""]
            if command == "ET_SPL" and self.formatted:
                try:
                    sample = parse_sample(fields, self._pupil_units_per_mm)
                except (ValueError, IndexError):
                    message = (
                        f"iView X sends samples that do not fit '{FORMAT}'. Stop other programs that set its format."
                    )
                    self._link.say("unknown_payload", message)
                else:
                    self._link.inbox.put(sample._replace(timestamp_ns=self._link.stamp("gaze", sample.timestamp_ns)))


class SmiSource(GazeOnlyDevice):
    def __init__(self, address: Address) -> None:
        address.allow("listen", "pupil_units_per_mm", scene=True)
        super().__init__(address, lenses.HED)
        host, self._port = address.host_and_port(4444)
        self._host, self._local = host or "127.0.0.1", "this machine"
        self._listen_port = int(address.number("listen", 5555, 2**16))
        self._pupil_units_per_mm = address.number("pupil_units_per_mm", PUPIL_UNITS_PER_MM)
        self._pupil_is_guessed = "pupil_units_per_mm" not in address.parameters

    def _unreachable(self) -> str:
        return (
            f"In iView X, enable remote commands and data streaming, listen on {self._host}:{self._port}, "
            f"and send to {self._local}:{self._listen_port}. Check the firewalls too."
        )

    async def _connect(self, link: Link) -> None:
        tracker = await resolve(self._host)
        self._local = await local_address(tracker)
        replies = _Replies(link, tracker, self._pupil_units_per_mm)
        try:
            loop = asyncio.get_running_loop()
            socket, _ = await loop.create_datagram_endpoint(lambda: replies, (self._local, self._listen_port))
        except OSError:
            message = f"Port {self._listen_port} is in use. Close the other program, or set another with ?listen=."
            raise Trouble("port_in_use", message) from None

        def send(command: str) -> None:
            socket.sendto(f"{command}\n".encode(), (tracker, self._port))

        with closing(socket):
            send("ET_PNG")
            await asyncio.wait_for(replies.answered.wait(), ANSWER_S / 2)
            if self._pupil_is_guessed:
                message = "iView X gives pupil size in pixels, so millimetres are a guess. Set ?pupil_units_per_mm=."
                link.say("pupil_scale_assumed", message, "info")
            send(f'ET_FRM "{FORMAT}"')
            send("ET_STR")
            replies.formatted = True
            try:
                await self._watch_gaze(link, "In iView X, enable data streaming and calibrate.")
            finally:
                send("ET_EST")
