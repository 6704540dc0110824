import cv2
import numpy as np
import pytest

import gazear
from gazear.records.camera_file import save_camera

NEON = (-0.13199, 0.11064, 0.000104, -0.000195, -0.002838, 0.17126, 0.05168, 0.02130)
LENSES = {
    "neon": gazear.Camera((1600, 1200), (892.17, 891.47), (829.79, 607.0), NEON),
    "folding": gazear.Camera((1280, 720), (829.4, 799.6), (659.9, 373.1), (-0.4374, 0.1906, -0.0013, 0.0019, -0.0392)),
    "fisheye": gazear.Camera(
        (1920, 1080), (793.8, 792.3), (953.2, 572.5), (-0.1365, -0.0034, -0.0023, 0.0019), "fisheye"
    ),
    "pinhole": gazear.Camera.assume((640, 480)),
}
each_lens = pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)


def grid(camera):
    return np.stack(np.meshgrid(*(np.linspace(0, side - 1, 61) for side in camera.size_px)), -1).reshape(-1, 2)


def opencv_pixels(camera, rays):
    (fx, fy), (cx, cy) = camera.focal_px, camera.centre_px
    matrix, distortion = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(camera.distortion or [0.0] * 4)
    project = cv2.fisheye.projectPoints if camera.model == "fisheye" else cv2.projectPoints
    return project(rays[:, None], np.zeros(3), np.zeros(3), matrix, distortion)[0].reshape(-1, 2)


@each_lens
def test_every_pixel_has_a_ray_that_leads_back(camera):
    assert abs(camera.to_pixels(camera.to_rays(grid(camera))) - grid(camera)).max() < 0.1


@pytest.mark.parametrize(("lens", "radius_px"), [("neon", 940), ("folding", 650), ("fisheye", 790), ("pinhole", 999)])
def test_rays_agree_with_opencv_wherever_its_model_has_an_inverse(lens, radius_px):
    camera = LENSES[lens]
    pixels = grid(camera)[np.linalg.norm(grid(camera) - camera.centre_px, axis=1) < radius_px]
    assert abs(opencv_pixels(camera, camera.to_rays(pixels)) - pixels).max() < 0.05


@each_lens
def test_what_is_behind_the_camera_never_folds_into_the_image(camera):
    pixels = camera.to_pixels(np.array([[1, 0.2, -0.3], [-0.1, 1, -2], [0.01, 0, -1]]))
    assert not ((pixels > 0) & (pixels < camera.size_px)).all(1).any()


@each_lens
def test_a_camera_survives_its_file(camera, tmp_path):
    save_camera(camera, tmp_path / "camera.yaml")
    loaded = gazear.load_camera(tmp_path / "camera.yaml")
    assert loaded.to_rays(grid(camera)) == pytest.approx(camera.to_rays(grid(camera)))
    assert loaded.assumed == camera.assumed


@pytest.mark.parametrize(
    ("rest", "message"),
    [("focal_px: [500, 500]\ndistortion: [1, 2]", "line 3.*not 2"), ("", "focal_px"), ("model: wide", "line 2.*wide")],
)
def test_a_bad_camera_file_is_explained(tmp_path, rest, message):
    (tmp_path / "camera.yaml").write_text(f"size_px: [640, 480]\n{rest}")
    with pytest.raises(gazear.InputError, match=message):
        gazear.load_camera(tmp_path / "camera.yaml")
