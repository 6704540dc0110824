"""Tracking accuracy and cost, beside detecting markers afresh in every frame.

usage: python benchmarks/tracking.py [FOLDER_OF_WALKS] [--clutter RECORDING] [--hour]

A walk is a folder with recording/, objects.yaml, objects-markerless.yaml and truth.csv
(timestamp_ns, object, u, v, distance_m). Without a folder, walks are rendered by the simulator.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import gazear
from gazear.sources.simulator.art import paint
from gazear.vision.search import Search
from gazear.vision.tracker import Tracker
from per_frame import decode, map_per_frame
from tables import show
from walks import Looped, Noisy, Walk, count_sessions, render_walk, score

REPEATS = 3


def run(source, catalog):
    """The rows of gaze.csv and sessions.csv, and CPU seconds over all threads, start-up excluded."""
    with tempfile.TemporaryDirectory() as out:
        app = gazear.App(source, catalog, out=out)
        started = time.process_time()
        app.run()
        cpu_s = time.process_time() - started
        return Walk.rows(Path(out, "gaze.csv")), Walk.rows(Path(out, "sessions.csv")), cpu_s


def timed(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def run_time(source, catalog):
    return run(source, catalog)[2]


def afresh(function, *arguments):
    """In a new process, as a user would run it: what ran before changes the cost of allocating images."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def accuracy(walks):
    rows, pooled = [], {}
    for walk in walks:
        mapped = {"per frame": map_per_frame(walk.recording, walk.catalogs["markers"])}
        mapped |= {kind: run(walk.recording, catalog)[0] for kind, catalog in walk.catalogs.items()}
        for kind, gaze in mapped.items():
            counts, errors_deg = score(walk, gaze)
            pooled.setdefault(kind, Counter()).update(counts)
            rows.append((walk.name, kind, *shares(counts), *np.percentile(errors_deg, [50, 95]).tolist()))
    rows += [("pooled", kind, *shares(counts), "", "") for kind, counts in pooled.items()]
    show("Gaze mapped", ["walk", "by", "missed %", "wrong %", "false hit %", "median °", "95th °"], rows)


def shares(counts):
    return [
        100 * counts[part] / max(counts[whole], 1)
        for part, whole in (("missed", "on"), ("wrong", "on"), ("false", "off"))
    ]


def cost(walks, clutter):
    rows = []
    subjects = [(walk.name, walk.recording, walk.catalogs) for walk in walks]
    for name, recording, catalogs in subjects + ([("clutter", clutter, walks[0].catalogs)] if clutter else []):
        frames = decode(recording)
        # The machine's other work only ever adds time, so the least of several turns is the fairest.
        turns = [
            (
                afresh(timed, decode, recording),
                afresh(timed, map_per_frame, recording, catalogs["markers"]),
                afresh(run_time, recording, catalogs["markers"]),
                afresh(run_time, recording, catalogs["pictures"]),
            )
            for _ in range(REPEATS)
        ]
        floor, *others = (np.min(turns, axis=0) * 1000 / frames).tolist()
        baseline, markers, pictures = (each - floor for each in others)
        rows.append((name, floor, baseline, markers, markers / baseline, pictures, pictures / baseline))
    header = ["walk", "decoding", "per frame", "markers", "ratio", "pictures", "ratio"]
    show("CPU ms per frame, above decoding", header, rows)


def large_catalog(walk):
    small = walk.catalogs["pictures"]
    extra = tuple(
        gazear.Object(f"extra-{n}", (300, 225), image=paint(10_000 + n)) for n in range(500 - len(small.objects))
    )
    frames, floor_s, rows = decode(walk.recording), min(timed(decode, walk.recording) for _ in range(REPEATS)), []
    for catalog in (small, replace(small, objects=small.objects + extra)):
        gaze, _, cpu_s = min((run(walk.recording, catalog) for _ in range(2)), key=lambda result: result[2])
        rows.append((len(catalog.objects), (cpu_s - floor_s) * 1000 / frames, *shares(score(walk, gaze)[0])))
    show(f"Catalog size, on {walk.name}", ["pictures", "CPU ms", "missed %", "wrong %", "false hit %"], rows)


def left_out(walks):
    rows = []
    for kind in ("markers", "pictures"):
        hits = samples = 0
        for walk in walks:
            looked_at = Counter(row["object"] for row in walk.truth if row["object"])
            gone = {name for name, _ in looked_at.most_common(4)}
            catalog = walk.catalogs[kind]
            gaze, *_ = run(
                walk.recording, replace(catalog, objects=tuple(o for o in catalog.objects if o.name not in gone))
            )
            on_gone = [row["object"] for true, row in zip(walk.truth, gaze, strict=True) if true["object"] in gone]
            hits, samples = hits + sum(map(bool, on_gone)), samples + len(on_gone)
        rows.append((kind, samples, hits))
    show("The four most looked-at paintings left out", ["by", "samples on them", "hit something"], rows)


def noisy_sessions(walks):
    rows = []
    for kind in ("markers", "pictures"):
        counts = Counter()
        for walk in walks:
            for seed in range(3):
                counts.update(count_sessions(walk, run(Noisy(walk.recording, seed), walk.catalogs[kind])[1]))
        rows.append(
            (kind, counts["true"], counts["found"], f"{2 * counts['matched'] / (counts['true'] + counts['found']):.3f}")
        )
    show(
        "Sessions with tracker error (1.5° drifting bias, jitter, blinks, dropouts)",
        ["by", "true", "found", "F1"],
        rows,
    )


def time_to_sight():
    rows = []
    for kind, options in (("markers", {}), ("pictures", {"markers": False, "pictures": True})):
        delays_s = [delay for seed in range(1, 5) for delay in sighting_delays_s(seed, options)]
        rows.append((kind, len(delays_s), 100 * float(np.mean(np.array(delays_s) <= 0.5)), float(np.median(delays_s))))
    show("Objects coming into plain view, on the simulator", ["by", "entries", "within 0.5 s, %", "median s"], rows)


def sighting_delays_s(seed, options):
    """Plain view: the painting and its marker are in the image, under 60° askew, for at least 0.5 s."""
    simulator = gazear.Simulator(gazear.Gallery.generate(seed), gazear.Visitor(seed=seed), seconds=40)
    camera, gaze, entered_ns, delays_s = simulator.camera, None, {}, {}
    tracker = Tracker(Search(simulator.gallery.catalog(**options)), camera)
    viewpoints = {moment.sample.timestamp_ns: moment.viewpoint for moment in simulator.visit.moments(camera)}
    for item in simulator.read():
        if isinstance(item, gazear.GazeSample):
            gaze = item[1:3] if item.x_px else None
        elif isinstance(item, gazear.Frame):
            now_ns, sighted = item.timestamp_ns, {each.object.name for each in tracker.update(item, gaze).sightings}
            for exhibit in simulator.gallery.exhibits:
                name, corners_mm = exhibit.object.name, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * exhibit.size_mm
                points = viewpoints[now_ns].to_camera(
                    exhibit.to_room(np.vstack([corners_mm, exhibit.object.markers[0].corners_mm]))
                )
                pixels, normal = camera.to_pixels(points), np.cross(points[1] - points[0], points[3] - points[0])
                facing = normal @ points[4] > 0.5 * np.linalg.norm(normal) * np.linalg.norm(points[4])
                if not facing or not ((pixels > 5) & (pixels < np.subtract(camera.size_px, 5))).all():
                    entered_ns.pop(name, None)
                    continue
                key, waited_s = (name, entered_ns.setdefault(name, now_ns)), (now_ns - entered_ns[name]) / 1e9
                if key not in delays_s and (name in sighted or waited_s > 0.5):
                    delays_s[key] = waited_s
    return list(delays_s.values())


def hour(walk):
    rows = []
    with (
        tempfile.TemporaryDirectory() as out,
        gazear.App(Looped(walk.recording), walk.catalogs["markers"], out=out) as app,
    ):
        for minutes in (5, 20, 40, 60):
            while app.progress.elapsed_ns < minutes * 60e9 and not app.wait(0.2):
                pass
            rows.append((minutes, app.progress.sessions, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024))
    show(f"{walk.name} in a loop", ["minutes", "sessions", "peak MB"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("walks", nargs="?", type=Path)
    parser.add_argument("--clutter", type=Path, help="also time a real recording that holds no objects")
    parser.add_argument("--hour", action="store_true", help="only measure memory over an hour of replay")
    arguments = parser.parse_args()
    print(f"OpenCV {cv2.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.walks:
            walks = [Walk(path.parent) for path in sorted(arguments.walks.glob("*/truth.csv"))]
        else:
            walks = [render_walk(Path(scratch, f"simulated-{seed}"), seed) for seed in (1, 2)]
        if not walks:
            parser.error(f"no folder in {arguments.walks} has a truth.csv")
        if arguments.hour:
            hour(walks[0])
            return
        accuracy(walks)
        cost(walks, arguments.clutter)
        large_catalog(walks[-1])
        left_out(walks)
        noisy_sessions(walks)
        time_to_sight()


if __name__ == "__main__":
    main()
