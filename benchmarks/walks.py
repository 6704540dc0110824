"""Walks with exact truth: reading, rendering, disturbing and scoring them."""

import csv
import math
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import count, groupby

import cv2
import numpy as np
import yaml

import gazear
from gazear.sources.recordings.plain_writer import PlainWriter

MS = 1_000_000


class Walk:
    def __init__(self, folder):
        self.name, self.recording, self.truth = folder.name, folder / "recording", self.rows(folder / "truth.csv")
        markers, pictures = (gazear.load_catalog(folder / f"objects{end}.yaml") for end in ("", "-markerless"))
        images = {item.name: item.image for item in pictures.objects}
        both = replace(markers, objects=tuple(replace(item, image=images[item.name]) for item in markers.objects))
        self.catalogs = {"markers": markers, "pictures": pictures, "both": both}

    @staticmethod
    def rows(path):
        with path.open(newline="") as file:
            return list(csv.DictReader(file))


def score(walk, gaze):
    """Counts of samples, and the error of each hit. Gaze within 40 ms of an object is never a false hit."""
    found = {int(row["timestamp_ns"]): row for row in gaze}
    sizes = {item.name: item.size_mm for item in walk.catalogs["markers"].objects}
    on_ns = np.array([int(row["timestamp_ns"]) for row in walk.truth if row["object"]])
    counts, errors_deg = Counter(on=len(on_ns)), []
    for true in walk.truth:
        time_ns, name = int(true["timestamp_ns"]), true["object"]
        row = found.get(time_ns, {"object": ""})
        if not name:
            if abs(on_ns - time_ns).min() > 40 * MS:
                counts.update(off=1, false=bool(row["object"]))
        elif row["object"] == name:
            off_mm = [
                (float(row[axis]) - float(true[axis])) * side for axis, side in zip("uv", sizes[name], strict=True)
            ]
            errors_deg.append(math.degrees(math.hypot(*off_mm) / 1000 / float(true["distance_m"])))
        else:
            counts["wrong" if row["object"] else "missed"] += 1
    return counts, errors_deg


def count_sessions(walk, sessions):
    """True sessions are runs of 200 ms or more, joined over gaps under 300 ms. A match shares over half the span."""
    true = []
    for name, run in groupby(walk.truth, lambda row: row["object"]):
        times = [int(row["timestamp_ns"]) for row in run]
        if name and times[-1] - times[0] >= 200 * MS:
            if true and true[-1][0] == name and times[0] - true[-1][2] < 300 * MS:
                true[-1][2] = times[-1]
            else:
                true.append([name, times[0], times[-1]])

    def matches(row, name, start_ns, end_ns):
        starts, ends = (start_ns, int(row["start_ns"])), (end_ns, int(row["end_ns"]))
        return row["object"] == name and 2 * (min(ends) - max(starts)) > max(ends) - min(starts)

    return Counter(
        true=len(true), found=len(sessions), matched=sum(any(matches(row, *each) for row in sessions) for each in true)
    )


class Noisy(gazear.Source):
    """A recording with a real tracker's faults added to its gaze."""

    def __init__(self, recording, seed):
        self._source, self._seed = gazear.open_source(recording), seed
        self.camera = self._source.camera

    def read(self):
        random, px_per_deg = np.random.default_rng(self._seed), math.radians(self.camera.focal_px[0])
        phase, last_ns, blink_ns, dropout_ns = random.uniform(0, math.tau), None, 0, 0
        for item in self._source.read():
            if isinstance(item, gazear.GazeSample):
                now_ns = item.timestamp_ns
                step_s, last_ns = (now_ns - (last_ns or now_ns)) / 1e9, now_ns
                phase += step_s * math.tau / 40
                if random.random() < step_s / 4:
                    blink_ns = now_ns + round(random.uniform(100, 300) * MS)
                if random.random() < step_s / 8:
                    dropout_ns = now_ns + round(random.uniform(30, 200) * MS)
                if now_ns < dropout_ns:
                    continue
                error = (1.5 * np.array([math.cos(phase), math.sin(phase)]) + random.normal(0, 0.2, 2)) * px_per_deg
                x, y = (None, None) if now_ns < blink_ns else (error + item[1:3]).tolist()
                item = item._replace(x_px=x, y_px=y)
            yield item


class Looped(gazear.Source):
    def __init__(self, recording):
        self._source = gazear.open_source(recording)
        self.camera = self._source.camera

    def read(self):
        times_ns = [item.timestamp_ns for item in self._source.read()]
        for shift_ns in count(0, times_ns[-1] - times_ns[0] + 20 * MS):
            for item in self._source.read():
                if isinstance(item, gazear.Frame):
                    yield replace(item, timestamp_ns=item.timestamp_ns + shift_ns)
                elif isinstance(item, gazear.GazeSample):
                    yield item._replace(timestamp_ns=item.timestamp_ns + shift_ns)


def render_walk(folder, seed):
    """A simulated visit with exact gaze and a long exposure."""
    visitor = gazear.Visitor(seed=seed, bias_deg=0, jitter_deg=0, blinks_per_minute=0)
    simulator = gazear.Simulator(gazear.Gallery.generate(seed), visitor, seconds=30, exposure_s=0.02)
    with closing(PlainWriter(folder / "recording", simulator.camera)) as writer:
        for item in simulator.read():
            writer.write(item)
    marked, pictured = [], []
    for item in (exhibit.object for exhibit in simulator.gallery.exhibits):
        cv2.imwrite(str(folder / f"{item.name}.png"), item.image)
        entry = {"name": item.name, "size_mm": list(item.size_mm)}
        markers = [{"id": m.id, "size_mm": m.size_mm, "at_mm": list(map(float, m.at_mm))} for m in item.markers]
        marked.append(entry | {"markers": markers})
        pictured.append(entry | {"image": f"{item.name}.png"})
    (folder / "objects.yaml").write_text(
        yaml.safe_dump({"dictionary": simulator.gallery.dictionary, "objects": marked})
    )
    (folder / "objects-markerless.yaml").write_text(yaml.safe_dump({"objects": pictured}))
    with (folder / "truth.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["timestamp_ns", "object", "u", "v", "distance_m"])
        for viewpoint, sample in simulator.visit.moments(simulator.camera):
            ray = simulator.camera.to_rays(np.array([sample[1:3]]))[0]
            table.writerow([sample.timestamp_ns, *_cast(ray, viewpoint, simulator.gallery)])
    return Walk(folder)


def _cast(ray, viewpoint, gallery):
    for exhibit in gallery.exhibits:
        origin, right, down = viewpoint.to_camera(exhibit.to_room(np.array([[0, 0], [1, 0], [0, 1]]) * exhibit.size_mm))
        u, v, distance_mm = np.linalg.solve(np.column_stack([origin - right, origin - down, ray]), origin)
        if 0 <= u <= 1 and 0 <= v <= 1 and distance_mm > 0:
            return exhibit.object.name, u, v, distance_mm / 1000
    return "", "", "", ""
