"""A loopback TCP server that drops its clients when it is closed, as a device that is switched off does."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing, suppress

from gazear.testing.emulator import LOOPBACK

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[object]]


async def listen(stack: AsyncExitStack, serve: Serve, port: int) -> int:
    """Returns the port."""
    clients: dict[asyncio.StreamWriter, asyncio.Future[None]] = {}

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients[writer] = asyncio.get_running_loop().create_future()
        try:
            with closing(writer), suppress(OSError, EOFError, IndexError, asyncio.LimitOverrunError):
                await serve(reader, writer)
        finally:
            clients.pop(writer).set_result(None)

    async def close() -> None:
        server.close()
        # A connection that was accepted this instant has not been attended to yet.
        await asyncio.sleep(0.01)
        for writer in list(clients):
            writer.transport.abort()
        await asyncio.gather(*clients.values())

    server = await asyncio.start_server(attend, LOOPBACK, port)
    stack.push_async_callback(close)
    return int(server.sockets[0].getsockname()[1])
