"""Chooses the source for what the user named."""

from pathlib import Path

from gazear.records.errors import InputError
from gazear.sources.neon_native import NeonRecording, is_neon_native
from gazear.sources.plain import PlainRecording
from gazear.sources.pupil_cloud import GAZE_COLUMNS, CloudRecording
from gazear.sources.simulator import Simulator
from gazear.sources.source import Source
from gazear.sources.table import Table


def open_source(name: str | Path) -> Source:
    """`"demo"`, or a recording's folder, whose files tell its format."""
    if name == "demo":
        return Simulator()
    if "://" in str(name):
        raise InputError(f"{name}: this version has no live sources. Give a recording's folder, or 'demo'.")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        problem = "is a file. Give the folder that holds it" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. A source is a recording's folder, or 'demo'.")
    if reader := _reader(folder):
        return reader(folder)
    inside = [str(path) for path in sorted(folder.iterdir()) if path.is_dir() and _reader(path)]
    raise InputError(
        f"{folder} is not a recording: it has neither gaze.csv (plain or Pupil Cloud) nor 'gaze ps1.raw' (Neon). "
        + (f"Did you mean {' or '.join(inside[:3])}?" if inside else "Give the folder that holds those files.")
    )


def _reader(folder: Path) -> type[NeonRecording | CloudRecording | PlainRecording] | None:
    if is_neon_native(folder):
        return NeonRecording
    if not (folder / "gaze.csv").exists():
        return None
    try:
        Table(folder / "gaze.csv", GAZE_COLUMNS)
    except InputError:
        return CloudRecording if (folder / "world_timestamps.csv").exists() else PlainRecording
    return CloudRecording
