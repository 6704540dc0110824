"""For pytest: put `pytest_plugins = ["gazear.testing.fixtures"]` in your conftest.py."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from gazear.testing import EMULATORS, Emulator


@pytest.fixture
def emulate() -> Iterator[Callable[..., Emulator]]:
    """`emulate("neon", source, faults=...)` starts an emulator that stops when the test ends."""
    with ExitStack() as running:

        def start(kind: str, *arguments: Any, **options: Any) -> Emulator:
            return running.enter_context(EMULATORS[kind](*arguments, **options))

        yield start
