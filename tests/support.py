"""Scripted scenes, scripted gaze and other helpers that tests share."""

import csv
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import yaml

import gazear
from gazear.app.engine import Engine
from gazear.records.sighting import View
from gazear.sources.simulator.art import paint
from gazear.sources.simulator.simulator import CAMERA

MS = 1_000_000
S = 1000 * MS


def exhibit(name="a", marker=1, at=(0, 0, 1500), size=(400, 300), art=None, **angles):
    markers = () if marker is None else (gazear.Marker(marker, 70, (size[0] + 35, size[1] - 70)),)
    picture = paint(sum(name.encode()) if art is None else art, (400, 300))
    return gazear.Exhibit(gazear.Object(name, size, markers, picture, f"About {name}"), at, **angles)


class Moment(NamedTuple):
    gallery: gazear.Gallery
    viewpoint: gazear.Viewpoint = gazear.Viewpoint()
    target_mm: tuple | None = (0, 0, 1500)
    spoil: object = None
    """Takes the image and returns another, or None for a lost frame."""


class Stage(gazear.Source):
    """Renders `script(seconds)`, with gaze at 100 Hz and frames at 25 Hz."""

    simulated = True

    def __init__(self, script, seconds, camera=CAMERA):
        self.script, self.seconds, self.camera = script, seconds, camera

    def read(self):
        for count in range(round(self.seconds * 100)):
            gallery, viewpoint, target_mm, spoil = self.script(count / 100)
            gaze = (None, None)
            if target_mm is not None:
                gaze = self.camera.to_pixels(viewpoint.to_camera(np.array([target_mm], float)))[0].tolist()
            yield gazear.GazeSample(count * 10 * MS, *gaze, 4.0)
            if count % 4 == 0:
                image = gallery.render(self.camera, viewpoint)
                if (image := spoil(image) if spoil else image) is not None:
                    yield gazear.Frame(count * 10 * MS, image)


def events_of(app, *types, seconds=None):
    events = []
    app.on(*types)(events.append)
    app.run(seconds)
    app.off(events.append)
    return events


def spans(events):
    """Each ended session as (object, start, end), in seconds to a tenth."""
    ended = [event.session for event in events if event.type == "dwell_end"]
    return [(each.object.name, round(each.start_ns / S, 1), round(each.end_ns / S, 1)) for each in ended]


FLAT = gazear.Camera((1000, 1000), (1000.0, 1000.0), (500.0, 500.0))
PX_PER_DEG = 1000 * np.tan(np.radians(1))
BLANK = np.zeros((1000, 1000), np.uint8)
A, B, WALL = (450, 500), (750, 500), (450, 900)
BOXES = {"a": (400, 400, 500, 600), "b": (700, 400, 800, 600)}


class Boxes:
    """Stands in for vision: `boxes(seconds)` gives rectangles in the pixels of `FLAT`, and the head is still."""

    camera = FLAT

    def __init__(self, boxes=lambda seconds: BOXES, doubted=lambda seconds: False):
        self.boxes, self.doubted = boxes, doubted

    def update(self, frame, gaze_px):
        now, sightings = frame.timestamp_ns, []
        for name, (left, top, right, bottom) in self.boxes(now / S).items():
            matrix = np.array([[right - left, 0, left - 500], [0, bottom - top, top - 500], [0, 0, 1000]]) / 1000
            doubted = self.doubted(now / S)
            sightings.append(gazear.Sighting(gazear.Object(name), now, now, doubted, doubted, 0, matrix, FLAT))
        return View(now, tuple(sightings), np.eye(3))

    def take_news(self):
        return []


def gaze_script(*stretches, hz=100):
    """Items for (seconds, place) stretches: a pixel, None for lost gaze, or "gap" for no data at all."""
    items, count = [], 0
    for seconds, place in stretches:
        for _ in range(round(seconds * hz)):
            now = count * S // hz
            if place != "gap":
                items.append(gazear.GazeSample(now, *(place or (None, None)), 4.0))
                if count % (hz // 25) == 0:
                    items.append(gazear.Frame(now, BLANK))
            count += 1
    return items


def play(items, tracker=None, *, mode="automatic", model=None, presses=(), **settings):
    """The engine's output for items. A callable among them is called with the engine."""
    engine = Engine(tracker or Boxes(), model or gazear.DwellModel(), gazear.Settings(**settings), gazear.Mode(mode))
    for seconds in presses:
        engine.press(round(seconds * S))
    for item in items:
        item(engine) if callable(item) else engine.feed(item)
    engine.close(gazear.EndReason.SOURCE_ENDED)
    return engine.take()


def session(seconds=2.0, label=None, fixation_s=0.3, step_deg=2.0, pupil_mm=4.0, start_ns=0, name="a", **fields):
    starts = np.arange(0, seconds - 0.01, fixation_s + 0.03).tolist()
    fixations = tuple(
        gazear.Fixation(
            start_ns + round(at * S), start_ns + round(min(at + fixation_s, seconds) * S), i % 2 * step_deg, 0, pupil_mm
        )
        for i, at in enumerate(starts)
    )
    fields = {"end_reason": gazear.EndReason.LOOKED_AWAY, "label": label} | fields
    length = round(seconds * S)
    return gazear.Session(1, gazear.Object(name), start_ns, start_ns + length, length, fixations, **fields)


def write_catalog(folder, catalog):
    objects = [
        {
            "name": item.name,
            "size_mm": list(map(float, item.size_mm)),
            "markers": [{"id": m.id, "size_mm": m.size_mm, "at_mm": list(map(float, m.at_mm))} for m in item.markers],
        }
        for item in catalog.objects
    ]
    (folder / "objects.yaml").write_text(yaml.safe_dump({"dictionary": catalog.dictionary, "objects": objects}))
    return folder / "objects.yaml"


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def command(*arguments):
    return [sys.executable, "-m", "gazear", *map(str, arguments)]


def cli(*arguments, status=0, **options):
    result = subprocess.run(command(*arguments), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert "Traceback" not in result.stderr
    assert result.returncode == status, result.stderr
    return result


def eventually(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value
