"""Vision on real footage and photos, and on rendered walks with exact truth."""

from dataclasses import replace

import cv2
import msgpack
import numpy as np
import pytest

import gazear
from gazear.attention.hits import hit_test
from gazear.records.catalog import marker_dictionary
from gazear.vision.search import Search
from gazear.vision.tracker import Tracker
from support import MS, cli, rows


def sighted(path, objects, dictionary="DICT_4X4_50"):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    tracker = Tracker(Search(gazear.Catalog(tuple(objects), dictionary)), gazear.Camera.assume(grey.shape[::-1]))
    return {each.object.name: each for each in tracker.update(gazear.Frame(0, grey)).sightings}


def bare_markers(count):
    return [gazear.Object(str(n), (50, 50), (gazear.Marker(n, 50, (0, 0)),)) for n in range(count)]


def test_the_museum_painting(data, tmp_path):
    folder = data / "recordings/museum_painting"
    shown = cli("run", folder / "recording", "--objects", folder / "objects.yaml", "--out", tmp_path).stdout
    found = {row["timestamp_ns"]: row for row in rows(tmp_path / "gaze.csv") if row["object"] == "painting"}
    errors = [
        np.hypot(*(float(row[axis]) - float(found[row["timestamp_ns"]][axis]) for axis in "uv"))
        for row in rows(folder / "expected.csv")
    ]
    assert len(found) >= 95 and np.median(errors) < 0.01
    assert len(rows(tmp_path / "sessions.csv")) == 1 and "is assumed" in shown


def test_real_marker_corners_map_as_pupil_player_does(data):
    """The recording has no video, so each frame is redrawn with the tags at their recorded corners."""
    folder = data / "recordings/core_apriltag_surface"

    def unpacked(name):
        return msgpack.unpackb((folder / name).read_bytes(), strict_map_key=False)

    lens = unpacked("world.intrinsics")["(1280, 720)"]
    (fx, _, cx), (_, fy, cy), _ = lens["camera_matrix"]
    camera = gazear.Camera((1280, 720), (fx, fy), (cx, cy), tuple(lens["dist_coefs"][0]))
    size, markers = np.array([620, 400]), []
    for tag in unpacked("surface_definitions_v01")["surfaces"][0]["reg_markers"]:
        # Pupil's corners run anticlockwise from the bottom left, and its v points up.
        corners = (np.array(tag["verts_uv"])[[1, 0, 3, 2]] * (1, -1) + (0, 1)) * size
        side, (across, down) = (
            cv2.arcLength(corners.astype("f"), True) / 4,
            corners[1:3].sum(0) - corners[[0, 3]].sum(0),
        )
        at, turn = tuple(corners.mean(0) - side / 2), np.degrees(np.arctan2(down, across))
        markers.append(gazear.Marker(int(tag["uid"].split(":")[-1]), side, at, turn))
    catalog = gazear.Catalog((gazear.Object("surface", tuple(size), tuple(markers)),), "DICT_APRILTAG_36h11")
    codes, tracker = marker_dictionary(catalog.dictionary), Tracker(Search(catalog), camera)
    gaze = {row["gaze_timestamp"]: row for row in rows(folder / "exports/000/gaze_positions.csv")}
    expected = {}
    for row in rows(folder / "exports/000/surfaces/gaze_positions_on_surface_Surface 1.csv"):
        if row["on_surf"] == "True":
            expected.setdefault(int(row["world_index"]), []).append(row)
    square, errors = np.float32([[16, 16], [144, 16], [144, 144], [16, 144]]) - 0.5, []
    for index, tags in enumerate(unpacked("square_marker_cache")["marker_cache_unfiltered"][:900]):
        image = np.full((720, 1280), 230, np.uint8)
        for tag, *_ in tags:
            warp = cv2.getPerspectiveTransform(square, np.float32(tag[6])[[1, 0, 3, 2]])
            printed = np.pad(codes.generateImageMarker(tag[1], 128), 16, constant_values=230)
            cv2.warpPerspective(printed, warp, (1280, 720), image, borderMode=cv2.BORDER_TRANSPARENT)
        sightings = tracker.update(gazear.Frame(index * 33 * MS, image)).sightings
        for row in expected.get(index, ()):
            at = gaze[row["gaze_timestamp"]]
            pixel = np.array([[float(at["norm_pos_x"]) * 1280, (1 - float(at["norm_pos_y"])) * 720]])
            hits = hit_test(camera.to_rays(pixel), sightings, 5)[0]
            errors.append(
                np.hypot(hits[0].u - float(row["x_norm"]), 1 - hits[0].v - float(row["y_norm"])) if hits else 1
            )
    assert len(errors) > 2000 and np.median(errors) < 0.005


@pytest.mark.parametrize(
    "catalog", ["neon-bright/objects.yaml", "hed-dim/objects.yaml", "hed-dim/objects-markerless.yaml"]
)
def test_a_cluttered_desk_holds_no_object(data, catalog):
    source = gazear.open_source(data / "recordings/neon_native_with_video/native")
    tracker = Tracker(Search(gazear.load_catalog(data / "walks" / catalog)), source.camera)
    views = [tracker.update(item) for item in source.read() if isinstance(item, gazear.Frame)]
    assert not any(view.sightings for view in views)
    assert sum(view.motion is None for view in views) <= 3


@pytest.mark.parametrize(
    ("name", "dictionary", "ids"),
    [
        ("singlemarkersoriginal.jpg", "DICT_6X6_250", [23, 40, 62, 98, 124, 203]),
        ("singlemarkersoriginal.jpg", "DICT_4X4_250", []),
        ("choriginal.jpg", "DICT_6X6_250", range(17)),
        ("chocclusion_original.jpg", "DICT_6X6_250", [*range(11), 12, 15]),
    ],
)
def test_markers_in_photos(data, name, dictionary, ids):
    assert sorted(map(int, sighted(data / "photos/markers_opencv" / name, bare_markers(250), dictionary))) == list(ids)


def test_a_field_of_identical_tags_is_one_object(data):
    for path in (data / "photos/markers_apriltag_gt").glob("*.jpg"):
        assert list(sighted(path, bare_markers(30), "DICT_APRILTAG_36h11")) == ["0"]


def test_a_poster_of_many_markers(data):
    folder = data / "photos/headcam_aruco_stills"
    centres = {
        int(row["ID"]): np.array([float(row["x"]), float(row["y"])]) * 10
        for row in rows(folder / "markerPositions.csv")
    }
    size = np.max(list(centres.values()), axis=0) + 21
    markers = tuple(gazear.Marker(n, 41.89, (x - 20.95, y - 20.95)) for n, (x, y) in centres.items())
    detector = cv2.aruco.ArucoDetector(marker_dictionary("DICT_4X4_250"))
    for path in folder.glob("*.png"):
        poster = sighted(path, [gazear.Object("poster", tuple(size), markers)], "DICT_4X4_250")["poster"]
        corners, ids, _ = detector.detectMarkers(cv2.imread(str(path)))
        errors = [
            np.linalg.norm(poster.to_pixels(np.array([centres[n] / size])) - quad.mean(1))
            for n, quad in zip(ids.ravel(), corners, strict=True)
            if n in centres
        ]
        assert np.median(errors) < 2


@pytest.mark.parametrize("walk", ["neon-dim", "hed-bright", "hed-dim"])
@pytest.mark.parametrize(("file", "most_missed"), [("objects.yaml", 0.02), ("objects-markerless.yaml", 0.05)])
def test_walks_with_four_paintings_left_out(data, tmp_path, walk, file, most_missed):
    folder = data / "walks" / walk
    truth, catalog = rows(folder / "truth.csv"), gazear.load_catalog(folder / file)
    left_out = list(dict.fromkeys(row["object"] for row in truth if row["object"]))[::2][:4]
    kept = tuple(item for item in catalog.objects if item.name not in left_out)
    gazear.App(folder / "recording", replace(catalog, objects=kept), out=tmp_path).run()
    pairs = [(true["object"], row["object"]) for true, row in zip(truth, rows(tmp_path / "gaze.csv"), strict=True)]
    assert np.mean([found != true for true, found in pairs if true and true not in left_out]) < most_missed
    assert not any(found for true, found in pairs if true in left_out)
