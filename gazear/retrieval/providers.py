"""Where content comes from."""

from collections.abc import Callable
from typing import Any, TypeAlias

from gazear.records.catalog import Object
from gazear.records.content import Content

Provider: TypeAlias = Callable[[Object], Any]
"""Plain or async. What it returns becomes `event.content`."""

_TEXT_SUFFIXES = (".md", ".txt")


def catalog_content(item: Object) -> Content | None:
    """The files that the catalog's `content` names, with the text of the Markdown and plain ones."""
    if item.content is None:
        return None
    if isinstance(item.content, str):
        return Content(item.content)
    paths = sorted(item.content.iterdir()) if item.content.is_dir() else [item.content]
    files = tuple(path for path in paths if path.is_file() and not path.name.startswith("."))
    texts = [path.read_text("utf-8-sig").strip() for path in files if path.suffix.lower() in _TEXT_SUFFIXES]
    return Content("\n\n".join(texts), files)
