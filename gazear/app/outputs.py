"""Opens a run's output files without harming any that exist."""

from contextlib import ExitStack, closing
from pathlib import Path

from gazear.app.overlay_video import OverlayVideo
from gazear.app.results import Results
from gazear.app.run import Sink
from gazear.records.camera import Camera
from gazear.records.errors import InputError
from gazear.records.settings import Settings
from gazear.sources.recording import Recording
from gazear.sources.source import Source


def open_sinks(
    stack: ExitStack, source: Source, camera: Camera, settings: Settings, out: Path | None, video: Path | None
) -> tuple[list[Sink], list[tuple[str, str]]]:
    """The sinks, which `stack` closes, and notes on what was moved out of their way."""
    for folder in (out, video and video.parent):
        if folder and isinstance(source, Recording) and folder.exists() and folder.samefile(source.folder):
            raise InputError(f"{folder} is the recording itself. Write the output to another folder.")
    if video and not source.has_video:
        raise InputError(f"{source.name} has no scene video to draw on. Leave out --video.")
    sinks: list[Results | OverlayVideo] = []
    try:
        if video:
            sinks.append(stack.enter_context(closing(OverlayVideo(video, camera.size_px, settings.margin_deg))))
        if out:
            sinks.append(stack.enter_context(closing(Results(out))))
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}. Choose another place.") from None
    moved = [sink.set_aside for sink in sinks if sink.set_aside]
    return list(sinks), [("set_aside", f"Earlier output was moved to {path}.") for path in moved]
