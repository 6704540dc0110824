"""Finds Companion apps by multicast DNS."""

import ipaddress
import time
from typing import NamedTuple

from gazear.records.errors import InputError

SERVICE_TYPE = "_http._tcp.local."
NAME_PREFIX = "PI monitor:"


class FoundDevice(NamedTuple):
    name: str
    id: str
    host: str
    port: int
    scheme: str

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


def check_interface(interface: str | None) -> str | None:
    try:
        return interface and str(ipaddress.IPv4Address(interface))
    except ValueError:
        raise InputError(f"the interface '{interface}' must be one of this machine's IPv4 addresses.") from None


def discover(seconds: float = 3, interface: str | None = None) -> list[FoundDevice]:
    """The Neon and Invisible phones that answer in time, on every network or on the one with this address."""
    from zeroconf import InterfaceChoice, IPVersion, ServiceBrowser, Zeroconf

    names: set[str] = set()
    found = []
    with Zeroconf([interface] if interface and check_interface(interface) else InterfaceChoice.All) as network:
        with ServiceBrowser(network, SERVICE_TYPE, [lambda name, **_: names.add(name)]):
            time.sleep(seconds)
        for name in sorted(name for name in names if name.startswith(NAME_PREFIX)):
            service = network.get_service_info(SERVICE_TYPE, name, 500)
            if service and service.port and (hosts := service.parsed_addresses(IPVersion.V4Only)):
                phone, _, phone_id = name.removeprefix(NAME_PREFIX).removesuffix(f".{SERVICE_TYPE}").rpartition(":")
                scheme = "invisible" if (service.server or "").lower().startswith(("pi.", "pi-")) else "neon"
                found.append(FoundDevice(phone, phone_id, hosts[0], service.port, scheme))
    return found
