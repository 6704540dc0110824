"""Listening no more widely than a device needs."""

import asyncio
import socket


async def resolve(host: str) -> str:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET)
    return str(found[0][4][0])


async def local_address(host: str) -> str:
    """This machine's address on the way to `host`. Nothing is sent."""
    remote = await resolve(host)
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((remote, 9))
        return str(probe.getsockname()[0])
