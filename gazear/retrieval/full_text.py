"""Full-text search, by SQLite's FTS5."""

import re
import sqlite3
import threading
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from gazear.records.catalog import Object
from gazear.records.content import TEXT_SUFFIXES
from gazear.records.errors import InputError

_MOST_WORDS = 64


class Passage(NamedTuple):
    document: str
    excerpt: str


class SearchContent:
    """Finds the documents that best match an object: by default its name, or whatever `query` makes of it.

    `documents` is a folder of `.md` and `.txt` files, or texts by name. The index is kept in memory.
    """

    def __init__(
        self,
        documents: str | Path | Mapping[str, str],
        limit: int = 3,
        query: Callable[[Object], str] = lambda item: item.name,
    ) -> None:
        texts = documents if isinstance(documents, Mapping) else _read(Path(documents))
        self._limit, self._query, self._lock = limit, query, threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(name, body, tokenize = 'porter unicode61 remove_diacritics 2')"
        )
        self._index.executemany("INSERT INTO texts VALUES (?, ?)", texts.items())

    def __call__(self, item: Object) -> list[Passage]:
        return self.search(self._query(item))

    def search(self, words: str) -> list[Passage]:
        """Best first. Each word is quoted, so that none is read as an operator."""
        query = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", words)[:_MOST_WORDS])
        statement = (
            "SELECT name, snippet(texts, 1, '', '', '…', 40) FROM texts "
            "WHERE texts MATCH ? ORDER BY bm25(texts, 3, 1) LIMIT ?"
        )
        with self._lock:
            return [Passage(*row) for row in self._index.execute(statement, (query, self._limit))] if query else []


def _read(folder: Path) -> dict[str, str]:
    texts = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in TEXT_SUFFIXES and path.is_file():
            try:
                texts[path.relative_to(folder).as_posix()] = path.read_text("utf-8-sig")
            except UnicodeDecodeError:
                raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not texts:
        raise InputError(f"{folder} holds no .md or .txt files to search. Check the path.")
    return texts
