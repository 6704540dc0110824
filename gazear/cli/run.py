"""gazear run"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazear.records.settings import Settings

_DEFAULTS = Settings()


def run(
    source: Annotated[str, Argument(help="A recording's folder, or 'demo'.")],
    objects: Annotated[Path | None, Option(help="The catalog, objects.yaml.")] = None,
    out: Annotated[Path | None, Option(help="A folder for gaze.csv, sessions.csv and events.jsonl.")] = None,
    mode: Annotated[str, Option(help="automatic, or manual to label with the space bar.")] = "automatic",
    model: Annotated[Path | None, Option(help="A model file, in place of the store's latest.")] = None,
    store: Annotated[Path | None, Option(help="The store, in place of gazear.db beside the catalog.")] = None,
    seconds: Annotated[float | None, Option(help="Stop after this much of the source's time.")] = None,
    video: Annotated[Path | None, Option(help="An .mp4 for the scene with outlines, gaze and dwell.")] = None,
    camera: Annotated[Path | None, Option(help="A camera.yaml, in place of the source's lens data.")] = None,
    press_event: Annotated[
        list[str] | None,
        Option(help="Recorded events that count as presses, if not 'press'; * matches anything."),
    ] = None,
    speed: Annotated[float | None, Option(help="Play at this multiple of real time, not at full speed.")] = None,
    wearer: Annotated[str | None, Option(help="The name under which sessions are stored.")] = None,
    delay: Annotated[float, Option(help="Seconds into a session before it is scored.")] = _DEFAULTS.delay_s,
    threshold: Annotated[float, Option(help="The probability at which 'relevant' fires.")] = _DEFAULTS.threshold,
    cooldown: Annotated[float, Option(help="Seconds before an object can fire again.")] = _DEFAULTS.cooldown_s,
    margin: Annotated[float, Option(help="Degrees by which gaze may miss an object.")] = _DEFAULTS.margin_deg,
    quiet: Annotated[bool, Option("--quiet", help="Print only warnings and the summary.")] = False,
) -> None:
    """Map gaze to objects, follow dwell sessions, and label or score them."""
    from gazear.app.app import App
    from gazear.cli.keys import KEYS_HELP, keys_controlling
    from gazear.cli.report import Report

    by_hand = mode.lower() == "manual" and sys.stdin.isatty() and not press_event
    app = App(
        source,
        objects,
        mode=mode,
        model=model,
        store=store,
        settings=Settings(delay_s=delay, threshold=threshold, cooldown_s=cooldown, margin_deg=margin),
        camera=camera,
        press_events=press_event or "press",
        # Nobody can press in step with a recording that runs at full speed.
        speed=1 if by_hand and speed is None else speed,
        wearer=wearer,
        out=out,
        video=video,
    )
    report = Report(app, quiet=quiet)
    if sys.stdin.isatty() and (by_hand or speed):
        report.say(KEYS_HELP, "dim")
    with keys_controlling(app, report):
        report.run(seconds)
    report.summarise()
    for path in (out, video):
        if path:
            report.say(f"Wrote {path}")
