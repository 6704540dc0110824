"""A device whose protocol carries gaze but no video."""

from collections.abc import Coroutine
from typing import Any

from gazear.records.camera import Camera
from gazear.sources import lenses
from gazear.sources.live.address import Address
from gazear.sources.live.device import Device, Link
from gazear.sources.live.scene_feed import SceneFeed


class GazeOnlyDevice(Device):
    def __init__(self, address: Address, usual: Camera) -> None:
        self._scene = SceneFeed(address) if address.scene else None
        self.name, self.has_video = address.url, self._scene is not None
        size_px = self._scene.size_px if self._scene else None
        self.camera = lenses.typical(size_px or usual.size_px, usual)

    def _side_work(self, link: Link) -> list[Coroutine[Any, Any, None]]:
        link.inbox.put(self.camera)
        return [self._scene.run(link)] if self._scene else []
