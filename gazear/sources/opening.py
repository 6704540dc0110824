"""Chooses the source for what the user named."""

from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from gazear.records.errors import InputError
from gazear.sources.live.address import Address
from gazear.sources.recordings.formats import open_recording
from gazear.sources.simulator import Simulator
from gazear.sources.source import Source

_GROUP = "gazear.sources"
# By name, because each needs libraries that take a while to load.
_BUILT_IN = {
    "neon": "gazear.sources.live.companion:CompanionSource",
    "invisible": "gazear.sources.live.companion:CompanionSource",
    "core": "gazear.sources.live.core:CoreSource",
    "smi": "gazear.sources.live.smi:SmiSource",
    "lsl": "gazear.sources.live.lsl:LslSource",
}


def open_source(name: str | Path, *, scene: str | Path | None = None, scene_delay_s: float = 0) -> Source:
    """A device's URL, a recording or "demo". `scene` is the video for a tracker whose protocol carries none."""
    if isinstance(name, str) and "://" in name:
        address = Address.parse(name, None if scene is None else str(scene), scene_delay_s)
        known = {point.name: point for point in entry_points(group=_GROUP)}
        known |= {scheme: EntryPoint(scheme, target, _GROUP) for scheme, target in _BUILT_IN.items()}
        if address.scheme not in known:
            raise InputError(f"{name}: no source is called '{address.scheme}'. There are {', '.join(sorted(known))}.")
        source: Source = known[address.scheme].load()(address)
        return source
    if scene is not None or scene_delay_s:
        raise InputError(f"{name} is not a live source, so --scene does not apply. Put the video in its folder.")
    return Simulator() if name == "demo" else open_recording(Path(name).expanduser())
