"""Ways to part sessions into training and test sets."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from gazear.records.errors import TrainingError
from gazear.records.units import Array

PERSON_SPLITS, RANDOM_SPLITS = 12, 50
_TEST_SHARE = 0.25
_PEOPLE_FOLDS, _OBJECT_FOLDS = 5, 4
Split = tuple[Array, Array]


def by_group(groups: Sequence[object], count: int, random: np.random.Generator) -> Iterator[Split]:
    """Each puts a random quarter of the groups in the test set; with few groups, each is left out in turn."""
    codes, distinct = _codes(groups)
    size = max(round(distinct * _TEST_SHARE), 1)
    for held in range(distinct) if size == 1 else (random.permutation(distinct)[:size] for _ in range(count)):
        test = np.isin(codes, held)
        yield np.flatnonzero(~test), np.flatnonzero(test)


def by_people_and_objects(
    people: Sequence[object], objects: Sequence[object], random: np.random.Generator
) -> Iterator[Split]:
    """Each model is trained on neither the test people nor the test objects. One person's objects are enough."""
    (person, people_count), (thing, object_count) = _codes(people), _codes(objects)
    if object_count < 2:
        raise TrainingError(
            "there is only one object to hold out. Name the column that tells them apart with --object-column."
        )
    person, thing = (
        random.permutation(people_count)[person] % _PEOPLE_FOLDS,
        random.permutation(object_count)[thing] % _OBJECT_FOLDS,
    )
    for a, b in product(range(min(people_count, _PEOPLE_FOLDS)), range(min(object_count, _OBJECT_FOLDS))):
        yield (
            np.flatnonzero(((person != a) | (people_count == 1)) & (thing != b)),
            np.flatnonzero((person == a) & (thing == b)),
        )


def _codes(values: Sequence[object]) -> tuple[Array, int]:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values]), len(numbers)
