"""Models as versioned JSON: data only, so that loading one can run nothing."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from gazear.records.errors import InputError
from gazear.relevance.dwell_model import DwellModel
from gazear.relevance.gp_model import MAX_SESSIONS, GaussianProcess
from gazear.relevance.series import FEATURES, LONGEST_S
from gazear.relevance.training import Model

VERSION = 1
MAX_BYTES = 64 * 2**20
_Number = Annotated[float, Field(ge=-1e12, le=1e12)]
_Vector = Annotated[list[_Number], Field(min_length=FEATURES, max_length=FEATURES)]


class _Header(BaseModel):
    format: Literal["gazear-model"]
    version: int


class _Dwell(BaseModel):
    kind: Literal["dwell"] = "dwell"
    slope: _Number
    intercept: _Number


class _GaussianProcess(BaseModel):
    kind: Literal["gp"] = "gp"
    steps: Annotated[int, Field(ge=1, le=1024)] | None
    mean: _Vector
    scale: _Vector
    labels: Annotated[list[bool], Field(min_length=1, max_length=MAX_SESSIONS)]
    series: list[Annotated[list[_Vector], Field(min_length=1, max_length=LONGEST_S)]]

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        if len(self.labels) != len(self.series):
            raise ValueError("labels and series differ in number")
        return self


_BODY: TypeAdapter[_Dwell | _GaussianProcess] = TypeAdapter(
    Annotated[_Dwell | _GaussianProcess, Field(discriminator="kind")]
)


def model_to_json(model: Model) -> str:
    body: BaseModel
    if isinstance(model, DwellModel):
        body = _Dwell(slope=model.slope, intercept=model.intercept)
    else:
        body = _GaussianProcess(
            steps=model.steps,
            mean=model.mean.tolist(),
            scale=model.scale.tolist(),
            labels=list(model.labels),
            series=[each.tolist() for each in model.series],
        )
    return json.dumps({"format": "gazear-model", "version": VERSION, **body.model_dump()})


def model_from_json(text: str | bytes, origin: Path) -> Model:
    try:
        if (version := _Header.model_validate_json(text).version) > VERSION:
            raise InputError(f"{origin} holds a model of format {version}, from a newer gazear. Upgrade gazear.")
        body = _BODY.validate_json(text)
    except ValidationError as failure:
        error = failure.errors()[0]
        detail = f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": ")
        raise InputError(f"{origin} holds no usable model ({detail}). Make one with `gazear train`.") from None
    if isinstance(body, _Dwell):
        return DwellModel(body.slope, body.intercept)
    series = [np.array(each) for each in body.series]
    return GaussianProcess(series, body.labels, np.array(body.mean), np.array(body.scale), body.steps)


def load_model(path: str | Path) -> Model:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a model. Is it the right file?")
        return model_from_json(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}. Check the path.") from None


def save_model(model: Model, path: str | Path) -> None:
    """Replaces an earlier model in one step, and no other kind of file."""
    path = Path(path)
    try:
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                if b'"gazear-model"' not in file.read(200):
                    raise InputError(f"{path} exists and is not a model. Choose another name for the model.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
            draft = Path(drafts, path.name)
            draft.write_text(model_to_json(model), "utf-8")
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write the model {path}: {error.strerror}. Choose another place.") from None
