"""objects.yaml."""

from pathlib import Path
from typing import Annotated

import cv2
from pydantic import Field

from gazear.records.catalog import DICTIONARIES, Catalog, Marker, Object, marker_dictionary
from gazear.records.yaml_file import Section, YamlFile

VERSION = 1
MAX_OBJECTS = 10_000
_Length = Annotated[float, Field(ge=1, le=1e6)]
_Offset = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Marker(Section):
    id: int
    size_mm: _Length
    at_mm: tuple[_Offset, _Offset]
    rotation_deg: float = 0.0


class _Object(Section):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    size_mm: tuple[_Length, _Length] | None = None
    markers: list[_Marker] = Field(default_factory=list)
    image: str | None = None
    content: str | None = None
    tags: list[str] = Field(default_factory=list)


class _Catalog(Section):
    dictionary: str | None = None
    objects: list[_Object]


def load_catalog(path: str | Path) -> Catalog:
    """Read and check a catalog. Errors name the file, line and object."""
    file = YamlFile(Path(path), VERSION)
    entries = file.parse(_Catalog)
    if len(entries.objects) > MAX_OBJECTS:
        file.fail(("objects",), f"the limit is {MAX_OBJECTS:,} objects. Split the catalog by room")
    dictionary = _dictionary(file, entries)
    _check_identities(file, entries.objects, dictionary)
    objects = tuple(_object(file, index, entry) for index, entry in enumerate(entries.objects))
    return Catalog(objects, dictionary, file.path)


def _dictionary(file: YamlFile, entries: _Catalog) -> str:
    if entries.dictionary is None:
        if any(entry.markers for entry in entries.objects):
            file.fail((), "markers need a dictionary. Add a line such as `dictionary: DICT_4X4_50`")
        return Catalog().dictionary
    name = "DICT_" + entries.dictionary.upper().removeprefix("DICT_")
    if name not in DICTIONARIES:
        choices = ", ".join(DICTIONARIES.values())
        file.fail(("dictionary",), f"unknown dictionary '{entries.dictionary}'. Choose from {choices}")
    return DICTIONARIES[name]


def _check_identities(file: YamlFile, entries: list[_Object], dictionary: str) -> None:
    count = len(marker_dictionary(dictionary).bytesList)
    names: dict[str, int] = {}
    owners: dict[int, tuple[int, int]] = {}
    for index, entry in enumerate(entries):
        if names.setdefault(entry.name, index) != index:
            line = file.line(("objects", names[entry.name]))
            file.fail(("objects", index, "name"), f"line {line} has the same name. Rename one of them")
        for number, marker in enumerate(entry.markers):
            place = ("objects", index, "markers", number, "id")
            if not 0 <= marker.id < count:
                file.fail(
                    place,
                    f"marker id {marker.id} is not in {dictionary}, whose ids are 0 to {count - 1}. "
                    "Use one of those, or a larger dictionary",
                )
            first, first_number = owners.setdefault(marker.id, (index, number))
            if (first, first_number) != (index, number):
                line = file.line(("objects", first, "markers", first_number))
                file.fail(
                    place,
                    f"marker id {marker.id} is already used by '{entries[first].name}' on line {line}. "
                    "Give each marker its own id",
                )


def _object(file: YamlFile, index: int, entry: _Object) -> Object:
    def existing(key: str, relative: str | None) -> Path | None:
        if relative is None:
            return None
        path = file.path.parent / relative.replace("\\", "/")
        if not path.exists():
            file.fail(("objects", index, key), f"{key} {path} does not exist. Paths are relative to this file")
        return path

    if not entry.markers and entry.image is None:
        file.fail(("objects", index), "it has no way to be found. Give it `markers`, an `image`, or both")
    if entry.markers and entry.size_mm is None and entry.image is None:
        file.fail(("objects", index), "its size is unknown. Add `size_mm: [width, height]`")
    image = existing("image", entry.image)
    if image and not cv2.haveImageReader(str(image)):
        file.fail(("objects", index, "image"), f"{image} is not a picture. Save it as JPEG or PNG")
    markers = tuple(Marker(**marker.model_dump()) for marker in entry.markers)
    return Object(entry.name, entry.size_mm, markers, image, existing("content", entry.content), tuple(entry.tags))
