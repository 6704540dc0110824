"""Models as versioned JSON: data only, so that loading one can run nothing."""

import json
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from gazear.records.errors import InputError
from gazear.relevance.choice.cart import CartModel
from gazear.relevance.choice.model import ChoiceModel
from gazear.relevance.model_schema import AnyModel, Body, body_of
from gazear.relevance.training import Model

VERSION = 1
MAX_BYTES = 64 * 2**20
_BODY: TypeAdapter[Body] = TypeAdapter(Body)


class _Header(BaseModel):
    format: Literal["gazear-model"]
    version: int


def model_to_json(model: AnyModel) -> str:
    return json.dumps({"format": "gazear-model", "version": VERSION, **body_of(model).model_dump()})


def model_from_json(text: str | bytes, origin: Path) -> AnyModel:
    try:
        if (version := _Header.model_validate_json(text).version) <= VERSION:
            return _BODY.validate_json(text).build()
    except ValueError as failure:
        detail = str(failure)
        if isinstance(failure, ValidationError):
            detail = f"{'.'.join(map(str, failure.errors()[0]['loc']))}: {failure.errors()[0]['msg']}".removeprefix(
                ": "
            )
        raise InputError(f"{origin} holds no usable model ({detail}). Make one with `gazear train`.") from None
    raise InputError(f"{origin} holds a model of format {version}, from a newer gazear. Upgrade gazear.")


def load_model(path: str | Path) -> AnyModel:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a model. Is it the right file?")
        return model_from_json(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}. Check the path.") from None


def as_predictor(model: AnyModel, origin: str | Path) -> Model:
    if isinstance(model, ChoiceModel | CartModel):
        raise InputError(f"{origin} is a model of choice, not of relevance. Train one with --kind auto.")
    return model


def load_predictor(path: str | Path) -> Model:
    return as_predictor(load_model(path), path)


def load_chooser(path: str | Path) -> ChoiceModel | CartModel:
    if not isinstance(model := load_model(path), ChoiceModel | CartModel):
        raise InputError(f"{path} is a model of relevance, not of choice. Train one with --kind choice or cart.")
    return model


def save_model(model: AnyModel, path: str | Path) -> None:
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
