"""gazear devices"""

from typing import Annotated

from typer import Option


def devices(
    seconds: Annotated[float, Option(min=0.1, max=60, help="How long to listen.")] = 3,
    interface: Annotated[
        str | None, Option(help="Look only on the network where this machine has this address.")
    ] = None,
) -> None:
    """List the Neon and Invisible phones on the network."""
    from gazear.sources.live.discovery import discover

    found = discover(seconds, interface)
    for device in found:
        print(f"{device.url}  {device.name!r}")
    if not found:
        print(
            "No phone was found. Open the Companion app on the same network. Some networks block discovery: "
            "use a hotspot, or the address that the app shows, as in neon://192.168.1.20:8080.\n"
            "Pupil Core (core://HOST:50020) and SMI (smi://HOST:4444) cannot be discovered."
        )
