"""gazear emulate"""

from typing import Annotated

from typer import Argument, Option

from gazear.records.errors import InputError

_USUAL_PORTS = {"neon": 8080, "invisible": 8080, "core": 50020, "smi": 4444}


def emulate(
    device: Annotated[str, Argument(help="neon, invisible, core or smi.")],
    recording: Annotated[str, Argument(help="A recording's folder, or 'demo'.")] = "demo",
    port: Annotated[int | None, Option(min=0, max=65535, help="In place of the usual one; 0 takes any.")] = None,
    fault: Annotated[
        list[str] | None, Option(help="Such as loss=0.02, or restart with from_s=5 and until_s=8. Repeatable.")
    ] = None,
    recorded_clock: Annotated[bool, Option("--recorded-clock", help="Send the recording's own timestamps.")] = False,
    advertise: Annotated[bool, Option("--advertise", help="Answer discovery on loopback (neon, invisible).")] = False,
) -> None:
    """Serve a recording once on loopback, in a device's own protocol."""
    from gazear.app.signals import stopping_on_signals
    from gazear.testing import EMULATORS, Faults, NeonEmulator

    device = device.lower()
    if device not in EMULATORS:
        raise InputError(f"there is no emulator for '{device}'. Choose from {', '.join(EMULATORS)}.")
    port = _USUAL_PORTS[device] if port is None else port
    emulator = EMULATORS[device](recording, port, faults=Faults.parse(fault or ()), recorded_clock=recorded_clock)
    if isinstance(emulator, NeonEmulator):
        emulator.advertise = advertise
    with stopping_on_signals(emulator.finished.set), emulator:
        print(f"Serving {emulator.source.name} once a client subscribes. Connect with:\n{emulator.command}", flush=True)
        while not emulator.finished.wait(0.2):
            pass
    print(f"Sent {emulator.samples_sent} gaze samples and {emulator.frames_sent} frames.")
