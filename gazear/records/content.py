"""What is delivered for an object."""

from dataclasses import dataclass
from pathlib import Path

TEXT_SUFFIXES = (".md", ".txt")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".svg", ".avif")
AUDIO_SUFFIXES = (".mp3", ".m4a", ".aac", ".ogg", ".opus", ".wav", ".flac")


@dataclass(frozen=True, slots=True)
class Content:
    text: str = ""
    files: tuple[Path, ...] = ()
    language: str | None = None

    @property
    def images(self) -> tuple[Path, ...]:
        return tuple(file for file in self.files if file.suffix.lower() in _IMAGE_SUFFIXES)

    @property
    def audio(self) -> tuple[Path, ...]:
        return tuple(file for file in self.files if file.suffix.lower() in AUDIO_SUFFIXES)

    def __str__(self) -> str:
        return self.text or ", ".join(file.name for file in self.files)
