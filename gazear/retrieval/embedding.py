"""Similarity by a pretrained image model."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np

from gazear.records.errors import InputError
from gazear.records.units import Array, Image

_SIDE_PX = 224
_IMAGENET_MEAN, _IMAGENET_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class ImageModel:
    """A DINOv2 model from huggingface.co or a folder, as a collection's `embed`. Pictures stay on this machine."""

    def __init__(self, name: str | Path = "facebook/dinov2-small") -> None:
        try:
            self._torch, transformers = import_module("torch"), import_module("transformers")
        except ImportError:
            raise InputError(
                'an image model needs an extra. In gazear\'s folder, run: pip install ".[embed]"'
            ) from None
        try:
            self._model = transformers.AutoModel.from_pretrained(str(name), use_safetensors=True).eval()
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot load the model {name}: {str(error).splitlines()[0]} Check its name, or give a folder."
            ) from None

    def __call__(self, pictures: Sequence[Image]) -> Array:
        """Each picture is squeezed to a square and not cropped, so that all of it counts."""
        rgb = np.array(
            [cv2.resize(each, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)[..., ::-1] for each in pictures]
        )
        pixels = ((rgb / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION).transpose(0, 3, 1, 2).astype(np.float32)
        with self._torch.inference_mode():
            vectors = self._model(pixel_values=self._torch.from_numpy(pixels)).pooler_output.numpy()
        unit: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit
