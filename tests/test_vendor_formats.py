"""Pupil Core, Invisible, SMI and Tobii recordings."""

import gzip
import json
import shutil

import numpy as np
import pytest

import gazear
from support import MS, S, cli, rows


def read(path, kind=gazear.GazeSample):
    return [item for item in gazear.open_source(path).read() if isinstance(item, kind)]


def gzipped(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode()))


@pytest.mark.parametrize(
    ("name", "count", "lost", "size_px", "first"),
    [
        ("core_native_with_video", 790, 0, (1280, 720), (478.25, 317.83, 2.25)),
        ("core_binocular_pldata", 665, 0, (1280, 720), (532.29, 275.86, 5.88)),
        ("smi_etg_begaze", 3269, 7, (1280, 960), (599.75, 221.35, 3.69)),
        ("tobii_glasses2", 965, 5, (1920, 1080), (845.57, 440.32, 3.475)),
        ("tobii_glasses3", 6547, 412, (1920, 1080), (1098.62, 559.66, 4.12)),
    ],
)
def test_real_recordings(data, name, count, lost, size_px, first):
    samples = read(data / "recordings" / name)
    assert (len(samples), sum(sample.x_px is None for sample in samples)) == (count, lost)
    assert samples[0][1:4] == pytest.approx(first, abs=0.01)
    assert gazear.open_source(data / "recordings" / name).camera.size_px == size_px


def test_a_core_export_agrees_with_its_recording(data):
    folder = data / "recordings/core_native_with_video"
    native, export = (
        {sample.timestamp_ns: sample[1:4] for sample in read(path)} for path in (folder, folder / "exports/000")
    )
    assert len(export) > 700 and all(native[time] == pytest.approx(export[time]) for time in export)
    assert abs(min(native) / S - 1649271304.94) < 1
    assert len(read(folder, gazear.Frame)) == len(read(folder / "exports/000", gazear.Frame)) == 205


def test_iview_x_writes_lost_gaze_as_zeros(data):
    samples = read(data / "recordings/smi_iviewx_idfconverter")
    assert len(samples) == 4651 and samples[0] == (16291711355000, None, None, None, False)
    assert 1500 < sum(sample.x_px is None for sample in samples) <= 2617


def test_all_real_recordings_as_one_batch(data, tmp_path):
    inside = {"museum_painting": "recording", "neon_multi_part": "native", "neon_native_with_video": "native"}
    folders = [path / inside.get(path.name, "") for path in sorted((data / "recordings").iterdir())]
    result = cli("run", *folders, "--out", tmp_path, status=2)
    assert "gallery_rim_export is an enrichment export" in result.stderr and "1 of 13" in result.stderr
    written = [rows(path) for path in tmp_path.rglob("gaze.csv")]
    assert len(written) == 12 and all(written)
    assert not any(float(row["x_px"]) == float(row["y_px"]) == 0 for table in written for row in table if row["x_px"])


@pytest.mark.parametrize("frames", [["4", "5", "5"], ["00:00:00:04", "00:00:00:05", "00:00:00:05"]])
def test_an_smi_export_finds_its_video_by_the_frame_column(visit, tmp_path, frames):
    shutil.copy(visit / "recording/scene.ts", tmp_path / "walk.ts")
    lines = ["## Calibration Area:\t400\t300", "Time\tType\tTrial\tR POR X [px]\tR POR Y [px]\tFrame"]
    lines += [f"{9_000_000 + 20_000 * n}\tSMP\t1\t100\t50\t{frame}" for n, frame in enumerate(frames)]
    (path := tmp_path / "walk Samples.txt").write_text("\r\n".join([*lines, "9050000\tMSG\t1\t# Message: press", ""]))
    assert read(path)[0] == (9 * S, 200, 100, None, False) and read(path, gazear.Mark) == [(9050 * MS, "press")]
    assert read(path, gazear.Frame)[5].timestamp_ns == 9020 * MS


def test_glasses_2_video_starts_where_vts_says(visit, tmp_path):
    gaze = [{"ts": 5_000_000 + 20_000 * n, "s": 0, "gidx": n, "gp": [0.25, 0.5]} for n in range(50)]
    gzipped(tmp_path / "segments/1/livedata.json.gz", [*gaze, {"ts": 5_300_000, "s": 0, "vts": 0}])
    shutil.copy(visit / "recording/scene.ts", tmp_path / "segments/1/fullstream.mp4")
    assert read(tmp_path)[0][:3] == (5 * S, 200, 300) and read(tmp_path, gazear.Frame)[0].timestamp_ns == 5300 * MS


def test_glasses_3_lens_events_and_damage(tmp_path):
    gzipped(tmp_path / "gazedata.gz", [{"timestamp": n / 50, "data": {"gaze2d": [0.5, 0.5]}} for n in range(500)])
    gzipped(tmp_path / "eventdata.gz", [{"type": "event", "timestamp": 1, "data": {"tag": "press"}}])
    lens = {"focal-length": [900, 901], "principal-point": [950, 530], "resolution": [1920, 1080]}
    lens |= {"radial-distortion": [0.1, 0.2, 0.3], "tangential-distortion": [0.004, 0.005]}
    (tmp_path / "recording.g3").write_text(json.dumps({"scenecamera": {"camera-calibration": lens}}))
    assert gazear.open_source(tmp_path).camera.distortion == (0.1, 0.2, 0.004, 0.005, 0.3)
    assert read(tmp_path, gazear.Mark) == [(S, "press")]
    (tmp_path / "gazedata.gz").write_bytes((tmp_path / "gazedata.gz").read_bytes()[:-40])
    with pytest.raises(gazear.InputError, match=r"gazedata\.gz is damaged"):
        read(tmp_path)


def test_invisible_as_the_phone_writes_it(visit, tmp_path):
    times_ns = np.arange(600, dtype="<i8") * 40 * MS
    for name in ("gaze ps1.time", "PI world v1 ps1.time"):
        times_ns.tofile(tmp_path / name)
    np.ones((600, 2), "<f4").tofile(tmp_path / "gaze ps1.raw")
    (tmp_path / "worn ps1.raw").write_bytes(b"\0" + b"\xff" * 599)
    (tmp_path / "calibration.bin").write_bytes(bytes(300))
    shutil.copy(visit / "recording/scene.ts", tmp_path / "PI world v1 ps1.mp4")
    assert [sample.x_px for sample in read(tmp_path)[:2]] == [None, 1] and len(read(tmp_path, gazear.Frame)) == 600
