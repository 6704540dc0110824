"""Events as an async stream."""

import asyncio

import gazear


async def main():
    app = gazear.App(gazear.Simulator(seconds=10))
    async for event in app.events("dwell_start", "relevant"):
        print(event.type, event.object.name, event.sighting.pose.translation_mm.round())


asyncio.run(main())
