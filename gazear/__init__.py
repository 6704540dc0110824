"""Know which real object a wearer is looking at, and whether they care."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gazear.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """OpenCV and FFmpeg load on first use, so that importing gazear and `gazear --help` are instant."""
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        api = importlib.import_module("gazear.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'gazear' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return list(__getattr__("__all__"))
