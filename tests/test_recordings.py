import shutil
import tracemalloc

import numpy as np
import pytest

import gazear
from support import MS, events_of, rows

GAZE = "timestamp_ns,x_px,y_px,pupil_mm\n1790000000000000001,1.5,2.5,3.25\n1790000000005000001,,,\n"
SAMPLES = [gazear.GazeSample(1790000000000000001, 1.5, 2.5, 3.25), gazear.GazeSample(1790000000005000001, None, None)]


def read(folder, kind=gazear.GazeSample):
    return [item for item in gazear.open_source(folder).read() if isinstance(item, kind)]


def plain(folder, text):
    (folder / "gaze.csv").write_text(text, "utf-8", newline="")
    return folder


@pytest.mark.parametrize(
    "text",
    [
        GAZE,
        "\ufeff" + GAZE.replace("\n", "\r\n"),
        GAZE.replace(",", ";").replace(".", ","),
        GAZE.replace(",", "\t").upper(),
        GAZE.replace(",", ", "),
        "Exported gaze\n\n" + GAZE.replace("\n", "\n,,,\n\n"),
        GAZE.replace(",,,", ",NaN,NaN,NA"),
        GAZE.replace(",,,", ""),
        GAZE.replace("1790000000000000001", '"1,790,000,000,000,000,001"'),
    ],
)
def test_gaze_as_people_save_it(tmp_path, text):
    assert read(plain(tmp_path, text)) == SAMPLES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAZE.replace("1790000000005000001", "1.79E+18"), "line 3: the timestamp 1.79E.18 was rounded"),
        (GAZE.replace("2.5", "left"), "line 2: y_px is 'left'"),
        (GAZE.replace("1790000000000000001", "0.033"), "line 2.*whole number of nanoseconds"),
        (GAZE.replace(".", ","), "line 2: there are more cells than columns"),
        (GAZE.replace("x_px", "x"), "no header row with the columns timestamp_ns, x_px, y_px"),
        ("timestamp_ns,x_px,y_px\n", "no gaze samples"),
        ("timestamp_ns,x_px,y_px\n" + "".join(f"{5 * n},1,1\n" for n in range(50)), "must be in nanoseconds"),
        (
            "timestamp_ns,x_px,y_px\n" + "".join(f"{n % 900 * 5 * MS},1,1\n" for n in range(999)),
            "sample 901: time runs",
        ),
        ("x" * 200_000, "a line of over"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_gaze_is_explained(tmp_path, text, message):
    with pytest.raises(gazear.InputError, match=f"gaze.csv.*{message}"):
        read(plain(tmp_path, text))


def test_a_point_groups_thousands_only_beside_decimal_commas(tmp_path):
    def x_px(other_x, y):
        return read(plain(tmp_path, f"timestamp_ns;x_px;y_px\n0;1.250;{y}\n{5 * MS};{other_x};{y}\n"))[0].x_px

    assert (x_px("980", "2,5"), x_px("980", "2.5"), x_px("3.125", "7")) == (1250, 1.25, 1.25)
    with pytest.raises(gazear.InputError, match=r"x_px is 1\.250, whose point could be"):
        x_px("980", "7")


def test_samples_slightly_out_of_turn_are_sorted(tmp_path):
    text = "timestamp_ns,x_px,y_px\n" + "".join(f"{(n ^ 1) * 5 * MS},1,1\n" for n in range(600))
    assert [sample.timestamp_ns for sample in read(plain(tmp_path, text))] == [n * 5 * MS for n in range(600)]


def test_memory_does_not_grow_with_the_recording(tmp_path):
    def peak(samples):
        plain(tmp_path, "timestamp_ns,x_px,y_px\n" + "".join(f"{n * 5 * MS},1,1\n" for n in range(samples)))
        app = gazear.App(tmp_path, out=tmp_path / f"out{samples}")
        tracemalloc.start()
        assert app.run().samples == samples
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20_000) < 1.3 * peak(3_000)


def test_frames_are_timed_by_the_list_or_else_by_the_video(visit, tmp_path):
    copy = shutil.copytree(visit / "recording", tmp_path / "copy")
    (copy / "frames.csv").write_text("timestamp_ns\n5\n50000000\n70000000\n")
    assert [frame.timestamp_ns for frame in read(copy, gazear.Frame)] == [5, 50 * MS, 70 * MS]
    (copy / "frames.csv").unlink()
    assert [frame.timestamp_ns for frame in read(copy, gazear.Frame)[:3]] == [0, 40 * MS, 80 * MS]


def test_a_video_on_another_clock_is_an_error_not_an_empty_result(visit, tmp_path):
    shutil.copy(visit / "recording/scene.ts", plain(tmp_path, GAZE))
    with pytest.raises(gazear.InputError, match="never overlap"):
        read(tmp_path)


def test_a_video_that_is_cut_short_or_unreadable_is_named(visit, tmp_path):
    copy = shutil.copytree(visit / "recording", tmp_path / "copy")
    (copy / "scene.ts").write_bytes((copy / "scene.ts").read_bytes()[:100_000])
    assert [status.code for status in read(copy, gazear.Status)] == ["frame_count"]
    (copy / "scene.ts").write_bytes(b"not a video")
    with pytest.raises(gazear.InputError, match=r"cannot read the video .*scene\.ts"):
        read(copy)


def test_a_last_row_that_was_cut_off_costs_only_itself(tmp_path):
    assert read(plain(tmp_path, GAZE + "179000")) == SAMPLES


def test_recordings_that_open_with_lost_gaze_are_still_told_apart(tmp_path):
    blank = "timestamp_ns,x_px,y_px\n" + "".join(f"{n * 5 * MS},,\n" for n in range(1500))
    ids = {gazear.open_source(plain(tmp_path, f"{blank}{9000 * MS},{x},1\n")).recording_id for x in (1, 2)}
    assert len(ids) == 2


def test_the_folder_above_a_recording_points_to_it(visit):
    with pytest.raises(gazear.InputError, match=r"Did you mean .*recording"):
        gazear.open_source(visit)


def test_neon_parts_are_read_in_numeric_order_even_when_cut_short(tmp_path):
    for part in range(1, 12):
        np.array([part * 10 * MS, part * 10 * MS + MS], "<i8").tofile(tmp_path / f"gaze ps{part}.time")
        np.array([part, 1, 9], "<f4").tofile(tmp_path / f"gaze ps{part}.raw")
    assert [sample.x_px for sample in read(tmp_path)] == list(range(1, 12))


def test_neon_native_equals_its_export(data):
    folder = data / "recordings/neon_native_with_video"
    native, export = (np.array(read(folder / name), object) for name in ("native", "csv_export"))
    assert len(native) == 919 and (native[:, [0, 4]] == export[:, [0, 4]]).all()
    assert abs(native[:, 1:4] - export[:, 1:4]).max() < 1e-4
    assert gazear.open_source(folder / "native").camera == gazear.open_source(folder / "csv_export").camera
    times = [int(row["timestamp [ns]"]) for row in rows(folder / "csv_export/world_timestamps.csv")]
    frames = (item for item in gazear.open_source(folder / "native").read() if isinstance(item, gazear.Frame))
    assert [frame.timestamp_ns for frame in frames] == times


@pytest.mark.parametrize(
    ("name", "count", "pupils", "size_px"),
    [
        ("neon_multi_part/native", 4200, True, (1600, 1200)),
        ("neon_cloud_timeseries", 6644, True, (1600, 1200)),
        ("invisible_cloud_timeseries", 3385, False, (1088, 1080)),
    ],
)
def test_real_recordings_are_read_whole(data, tmp_path, name, count, pupils, size_px):
    app = gazear.App(data / "recordings" / name, out=tmp_path)
    app.run()
    written = rows(tmp_path / "gaze.csv")
    assert len(written) == count and app.camera.size_px == size_px
    assert {bool(row["pupil_mm"]) for row in written if row["x_px"]} == {pupils}


def test_the_parts_equal_the_joined_file(data, tmp_path):
    whole = data / "recordings/neon_multi_part/native"
    for path in whole.iterdir():
        if "200hz" not in path.name:
            (tmp_path / path.name).symlink_to(path)
    assert [sample[0] for sample in read(tmp_path)] == [sample[0] for sample in read(whole)]


def test_named_events_are_presses_on_request(data):
    app = gazear.App(data / "recordings/neon_cloud_timeseries", press_events="picture_*_start")
    assert len(events_of(app, "press")) == 5
