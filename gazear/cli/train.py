"""gazear train"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    data: Annotated[Path, Argument(help="A store with sessions labelled in manual mode.")],
    model: Annotated[Path | None, Option(help="The model file to write; without it, the store keeps it.")] = None,
    kind: Annotated[str, Option(help="auto, gp or dwell.")] = "auto",
) -> None:
    """Learn a relevance model from labelled sessions."""
    from gazear.relevance import training
    from gazear.relevance.model_file import save_model
    from gazear.store.store import Store

    store = Store(data)
    result = training.train(store.sessions(), kind.lower())
    if model:
        save_model(result.model, model)
    else:
        store.save_model(result.model)
    print(f"{result} It is saved in {model or data}.")
