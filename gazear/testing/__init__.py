"""Emulators that speak the trackers' wire protocols on loopback, for developing and testing without glasses."""

from gazear.testing.core import CoreEmulator
from gazear.testing.emulator import Emulator
from gazear.testing.faults import Faults
from gazear.testing.neon import InvisibleEmulator, NeonEmulator
from gazear.testing.smi import SmiEmulator

EMULATORS: dict[str, type[Emulator]] = {
    "neon": NeonEmulator,
    "invisible": InvisibleEmulator,
    "core": CoreEmulator,
    "smi": SmiEmulator,
}

__all__ = ["EMULATORS", "CoreEmulator", "Emulator", "Faults", "InvisibleEmulator", "NeonEmulator", "SmiEmulator"]
