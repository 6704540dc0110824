"""camera.yaml."""

from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints

from gazear.records.camera import Camera
from gazear.records.errors import InputError
from gazear.records.yaml_file import Section, YamlFile

VERSION = 1


class _Camera(Section):
    size_px: tuple[PositiveInt, PositiveInt]
    focal_px: tuple[PositiveFloat, PositiveFloat] | None = None
    centre_px: tuple[float, float] | None = None
    fov_deg: Annotated[float, Field(ge=5, le=160)] | None = None
    model: Annotated[str, StringConstraints(to_lower=True)] = "rational"
    distortion: list[float] = Field(default_factory=list)


def save_camera(camera: Camera, path: Path) -> None:
    lens = {name: list(map(float, getattr(camera, name))) for name in ("focal_px", "centre_px", "distortion")}
    fields = (
        {"fov_deg": camera.fov_deg} if camera.assumed and not camera.distortion else {"model": camera.model, **lens}
    )
    document = {"version": VERSION, "size_px": list(camera.size_px), **fields}
    path.write_text(yaml.safe_dump(document, sort_keys=False, default_flow_style=None), "utf-8")


def load_camera(path: str | Path) -> Camera:
    """Read a lens calibration, or just a field of view."""
    file = YamlFile(Path(path), VERSION)
    lens = file.parse(_Camera)
    if lens.model not in ("rational", "fisheye"):
        file.fail(("model",), f"unknown lens model '{lens.model}'. Use rational or fisheye")
    if lens.focal_px is None:
        if lens.fov_deg is None or lens.distortion or lens.centre_px or lens.model == "fisheye":
            file.fail((), "give `focal_px: [fx, fy]` from a calibration, or only `size_px` and `fov_deg`")
        return Camera.assume(lens.size_px, lens.fov_deg)
    model: Literal["rational", "fisheye"] = "fisheye" if lens.model == "fisheye" else "rational"
    centre = lens.centre_px or Camera.assume(lens.size_px).centre_px
    try:
        return Camera(lens.size_px, lens.focal_px, centre, tuple(lens.distortion), model)
    except InputError as error:
        file.fail(("distortion",), str(error))
