"""What is delivered for an object."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Content:
    text: str = ""
    files: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return self.text or ", ".join(file.name for file in self.files)
