"""Care for what users open and what they already have."""

import re
from itertools import count
from pathlib import Path


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula and is not just a number."""
    return (
        f"'{cell}"
        if cell and cell[0] in "=+-@\t\r" and not re.fullmatch(r"(?i)[-+]([\d.,]+(e[-+]?\d+)?|inf)", cell)
        else cell
    )


def unused_path(path: Path) -> Path:
    """The first of name-1, name-2 and so on that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(1))
    return next(each for each in numbered if not each.exists())


def set_aside(path: Path) -> Path | None:
    """Rename a file that is in the way, unless it is empty. Returns its new path."""
    return path.rename(unused_path(path)) if path.is_file() and path.stat().st_size else None
