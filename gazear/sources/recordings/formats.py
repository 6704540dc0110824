"""Tells a recording's format by its files."""

from contextlib import suppress
from pathlib import Path

from gazear.records.errors import InputError
from gazear.sources.recordings.plain import PlainRecording
from gazear.sources.recordings.pupil_cloud import CloudRecording
from gazear.sources.recordings.pupil_core import CoreRecording
from gazear.sources.recordings.pupil_native import NativeRecording
from gazear.sources.recordings.recording import Recording
from gazear.sources.recordings.smi_export import SmiRecording
from gazear.sources.recordings.tobii import Glasses2Recording, Glasses3Recording

_READERS: tuple[type[Recording], ...] = (
    NativeRecording,
    CloudRecording,
    PlainRecording,
    CoreRecording,
    Glasses2Recording,
    Glasses3Recording,
    SmiRecording,
)


def open_recording(path: Path) -> Recording:
    if not path.exists():
        raise InputError(f"{path} does not exist. A source is a recording's folder, a device's URL, or 'demo'.")
    if found := _recognise(path):
        return found[0](path, found[1])
    if path.is_file():
        raise InputError(f"{path} is a file, and not an SMI sample export. Give the recording's folder.")
    inside = []
    for folder in sorted(each for each in path.iterdir() if each.is_dir()):
        with suppress(InputError, OSError):
            inside += [str(folder)] if _recognise(folder) else []
    raise InputError(
        f"{path} is not a recording: it has no gaze file of a known format (plain, Pupil Labs, SMI or Tobii). "
        + (f"Did you mean {' or '.join(inside[:3])}?" if inside else "Give the folder that holds the gaze file.")
    )


def _recognise(path: Path) -> tuple[type[Recording], Path] | None:
    readers = _READERS if path.is_dir() else (SmiRecording,)
    return next(((reader, file) for reader in readers if (file := reader.gaze_file(path))), None)
