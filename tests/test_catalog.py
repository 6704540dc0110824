from contextlib import suppress

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazear
from gazear.sources.simulator.art import paint

GOOD = """\
dictionary: DICT_4X4_50
objects:
- name: milkmaid
  size_mm: [410, 455]
  markers:
  - {id: 7, size_mm: 60, at_mm: [440, 395]}
  image: art.png
- name: wave
  size_mm: [300, 200]
  markers:
  - {id: 8, size_mm: 50, at_mm: [-70, 0]}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalog")
    cv2.imwrite(str(folder / "art.png"), paint(0))

    def load(text):
        (folder / "objects.yaml").write_text(text, "utf-8", newline="")
        return gazear.load_catalog(folder / "objects.yaml")

    return load


def test_a_catalog_is_read(load):
    milkmaid, wave = load(GOOD).objects
    assert milkmaid.image.name == "art.png" and milkmaid.size_mm == (410, 455)
    assert wave.markers == (gazear.Marker(8, 50, (-70, 0)),)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("dictionary", "\ufeffversion: 1\nDictionary"),
        ("DICT_4X4", "4x4"),
        ("id: 8", "id: 008"),
        ("  image", "  content:\n  image"),
    ],
)
def test_other_spellings_mean_the_same(load, old, new):
    assert load(GOOD.replace(old, new)) == load(GOOD)


@pytest.mark.parametrize("name", ["007", "no", "1.10", "2024-01-01"])
def test_names_stay_as_typed(load, name):
    assert load(GOOD.replace("wave", name)).objects[1].name == name


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("wave", "milkmaid", "line 8, object 'milkmaid': line 3 has the same name"),
        ("id: 8", "id: 7", "line 11, object 'wave': marker id 7 is already used by 'milkmaid' on line 6"),
        ("id: 8", "id: 50", "line 11, object 'wave': marker id 50 is not in DICT_4X4_50, whose ids are 0 to 49"),
        ("art.png", "gone.png", "line 7, object 'milkmaid': image .*gone.png does not exist"),
        ("art.png", "objects.yaml", "line 7, object 'milkmaid': .* is not a picture"),
        ("size_mm: [300", "sise_mm: [300", "line 9, object 'wave': unknown key 'sise_mm'. Did you mean 'size_mm'"),
        ("[300, 200]", "[300]", "line 9, object 'wave': 'size_mm' needs a list"),
        ("[300, 200]", "[300, -2]", "line 9, object 'wave': 'size_mm'.*greater"),
        ("  size_mm: [300, 200]\n", "", "line 8, object 'wave': its size is unknown"),
        ("- name: wave", "  name: wave", "line 8: 'name' is given twice"),
        ("4X4_50", "9X9", "line 1: unknown dictionary"),
        ("dictionary: DICT_4X4_50", "", "markers need a dictionary"),
        ("dictionary", "version: 2\ndictionary", "format version 2"),
        ("  image", "\timage", "line 7: not valid YAML"),
        ("art.png", "[" * 100_000, "nest"),
        ("art.png", "&loop [*loop]", "Check its aliases"),
        (GOOD, "", "'objects' is missing"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named_with_their_place(load, old, new, message):
    with pytest.raises(gazear.InputError, match=f"objects.yaml.*{message}"):
        load(GOOD.replace(old, new))


@given(st.integers(0, len(GOOD)), st.integers(0, 12), st.text("[]{}:,-&*!|>'\"#\n 09a", max_size=5))
def test_any_typo_gives_a_catalog_or_an_input_error(load, at, removed, typed):
    with suppress(gazear.InputError):
        assert all(item.name for item in load(GOOD[:at] + typed + GOOD[at + removed :]).objects)
