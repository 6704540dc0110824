"""Live sources against emulators in another process: delivery, latency, CPU and recovery.

usage: python benchmarks/live.py [WALK]     (a folder with recording/ and objects.yaml; by default, a simulated one)

The CPU comparison needs the `benchmark` extra, which brings pupil-apriltags.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

import argparse
import gc
import multiprocessing
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

import gazear
from gazear.sources.live.inbox import Inbox, Picture
from gazear.testing import EMULATORS, Faults
from tables import show
from walks import Looped, render_walk

DEVICES = ("neon", "core", "smi")


def serve(pipe, kind, source):
    with EMULATORS[kind](source, recorded_clock=True) as emulator:
        pipe.send((emulator.url, emulator.options))
        while (faults := pipe.recv()) != "stop":
            if faults:
                emulator.faults = faults
                while emulator.is_on == faults.restart:
                    time.sleep(0.001)
            pipe.send((emulator.finished.is_set(), emulator.samples_sent, emulator.device_ns() - time.monotonic_ns()))


@contextmanager
def emulated(kind, source):
    """Gives the URL, the app's options, and a function that sets faults and asks how things stand."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(theirs, kind, source))
    process.start()
    try:
        yield *ours.recv(), lambda faults=None: (ours.send(faults), ours.recv())[1]
    finally:
        ours.send("stop")
        process.join()


def until(condition):
    while not condition():
        time.sleep(0.005)


@contextmanager
def arrivals():
    """Notes when each gaze sample and each frame reached gazear, before any decoding."""
    times, put = {"gaze": [], "video": []}, Inbox.put

    def noting(inbox, item):
        now_ns = time.monotonic_ns()
        if isinstance(item, gazear.GazeSample):
            times["gaze"].append((item.timestamp_ns, now_ns))
        elif isinstance(item, gazear.Frame | Picture):
            times["video"].append((item.timestamp_ns, now_ns))
        put(inbox, item)

    Inbox.put = noting
    try:
        yield times
    finally:
        Inbox.put = put


def decidable_ns(times, timestamp_ns):
    """When the last input that a sample needs had come: the frame after it, and gaze past that frame."""
    frame_ns, frame_came_ns = next((each for each in times["video"] if each[0] >= timestamp_ns), (None, None))
    gaze_came_ns = frame_ns and next((came for stamp, came in times["gaze"] if stamp > frame_ns), None)
    return gaze_came_ns and max(frame_came_ns, gaze_came_ns)


def stream(kind, recording, catalog):
    replayed, handled = [], []
    replay = gazear.App(recording, catalog)
    replay.on_dwell_end(replayed.append)
    replay.run()
    with emulated(kind, recording) as (url, options, ask), arrivals() as times:
        app = gazear.App(url, catalog, **options)
        app.on("dwell_start", "dwell_progress", "relevant", "dwell_end")(
            lambda event: handled.append((event, time.monotonic_ns()))
        )
        with app:
            until(lambda: app.progress.frames)
            began_s, began_cpu_s = time.monotonic(), time.process_time()
            while not ask()[0]:
                time.sleep(0.1)
            load, stopped_ns = (time.process_time() - began_cpu_s) / (time.monotonic() - began_s), time.monotonic_ns()
        _, sent, clock_offset_ns = ask()
    live = [event.session for event, _ in handled if event.type == "dwell_end"]
    alike = sum(
        any(a.object == b.object and max(abs(a.start_ns - b.start_ns), abs(a.end_ns - b.end_ns)) < 50e6 for b in live)
        for a in (event.session for event in replayed)
    )
    timed = [(event.timestamp_ns, at_ns) for event, at_ns in handled if at_ns < stopped_ns]
    total_ms = [(at_ns + clock_offset_ns - stamp) / 1e6 for stamp, at_ns in timed]
    own_ms = [(at_ns - ready_ns) / 1e6 for stamp, at_ns in timed if (ready_ns := decidable_ns(times, stamp))]
    percentiles = [f"{np.median(each):.0f} / {np.percentile(each, 99):.0f}" for each in (total_ms, own_ms)]
    sessions = f"{alike} of {len(replayed)} ({len(live)} live)"
    return kind, 100 * app.progress.samples / sent, app.progress.dropped_frames, sessions, *percentiles, 100 * load


def vendor_load(url, result):
    """The vendor's simple API, with pupil-apriltags on each frame."""
    from pupil_apriltags import Detector
    from pupil_labs.realtime_api.simple import Device

    tags, (host, port) = Detector(families="tag36h11", nthreads=1, quad_decimate=2), url.split("//")[1].split(":")
    with closing(Device(host, int(port))) as device:
        device.receive_matched_scene_video_frame_and_gaze(10)
        began_s, began_cpu_s, frames = time.monotonic(), time.process_time(), 0
        while time.monotonic() < began_s + 20:
            if pair := device.receive_matched_scene_video_frame_and_gaze(1):
                tags.detect(np.ascontiguousarray(pair.frame.bgr_pixels[:, :, 1]))
                frames += 1
        result.send((100 * (time.process_time() - began_cpu_s) / 20, frames / 20))
    os._exit(0)  # pupil-apriltags can crash in its destructor.


def resources():
    gc.collect()
    resident_mb = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20
    return f"{threading.active_count()} / {len(list(Path('/proc/self/fd').iterdir()))} / {resident_mb}"


def recovery(kind, recording, catalog, count):
    with (
        emulated(kind, Looped(recording)) as (url, options, ask),
        arrivals() as times,
        gazear.App(url, catalog, **options) as app,
    ):
        until(lambda: app.progress.frames)
        waits_s, used = [], []
        for number in range(1, count + 1):
            ask(Faults(restart=True))
            # The first outage is long enough for the backoff to reach its longest step.
            time.sleep(10 if number == 1 else 0.1)
            ask(Faults())
            back_s = time.monotonic()
            for arrived in times.values():
                arrived.clear()
            until(lambda: all(times.values()))
            waits_s.append(time.monotonic() - back_s)
            if number in (count // 10, count):
                time.sleep(0.5)
                used.append(resources())
    return kind, float(np.median(waits_s)), max(waits_s), *used


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("walk", nargs="?", type=Path)
    parser.add_argument("--reconnects", type=int, default=100, help="0 leaves that part out")
    parser.add_argument("--devices", nargs="*", default=DEVICES, choices=DEVICES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.walk or render_walk(Path(scratch, "walk"), 1).recording.parent
        recording, catalog = folder / "recording", folder / "objects.yaml"
        header = ["device", "gaze delivered %", "frames dropped", "sessions as in replay", "latency ms, median / 99th"]
        show(
            "Streaming",
            [*header, "own work ms", "CPU %"],
            [stream(kind, recording, catalog) for kind in arguments.devices],
        )
        if "neon" in arguments.devices:
            with emulated("neon", recording) as (url, *_):
                ours, theirs = multiprocessing.Pipe()
                client = multiprocessing.get_context("spawn").Process(target=vendor_load, args=(url, theirs))
                client.start()
                client.join()
            show(
                "The vendor's simple API with pupil-apriltags",
                ["CPU %", "frames a second"],
                [ours.recv()] if ours.poll() else [],
            )
        if count := arguments.reconnects:
            header = [
                "device",
                "median s",
                "worst s",
                *(f"threads / files / MB after {n}" for n in (count // 10, count)),
            ]
            show(
                "Gaze and video again after a restart",
                header,
                [recovery(kind, recording, catalog, count) for kind in arguments.devices],
            )


if __name__ == "__main__":
    main()
