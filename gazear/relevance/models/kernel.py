"""The paper's kernel between two series: both are stretched to L steps, and compared step by step."""

from collections.abc import Sequence

import numpy as np

from gazear.records.units import Array

STEPS = 64
_SIGMA_SQUARED = 6.0


def stretch(series: Sequence[Array], steps: int) -> Array:
    """(steps, len(series), features)."""
    return np.stack([each[np.arange(steps) * len(each) // steps] for each in series], axis=1)


def stretched_kernel(rows: Array, columns: Array) -> Array:
    total = np.zeros((rows.shape[1], columns.shape[1]))
    # As many steps at once as fit in the processor's cache.
    batch = max(2**16 // total.size, 1)
    for first in range(0, len(rows), batch):
        a, b = rows[first : first + batch], columns[first : first + batch]
        squared = (a * a).sum(2)[:, :, None] + (b * b).sum(2)[:, None, :] - 2 * a @ b.swapaxes(1, 2)
        total += np.exp(-np.maximum(squared, 0) / _SIGMA_SQUARED).sum(0)
    return total / len(rows)


def kernel(rows: Sequence[Array], columns: Sequence[Array], steps: int | None = STEPS) -> Array:
    """`steps=None` is the paper's L, twice the longer series of each pair.

    That kernel is not positive semi-definite; one fixed L is.
    """
    if steps is not None:
        return stretched_kernel(stretch(rows, steps), stretch(columns, steps))
    matrix = np.empty((len(rows), len(columns)))
    for row_length, own_rows in _by_length(rows).items():
        for column_length, own_columns in _by_length(columns).items():
            pair = [rows[index] for index in own_rows], [columns[index] for index in own_columns]
            matrix[np.ix_(own_rows, own_columns)] = kernel(*pair, 2 * max(row_length, column_length))
    return matrix


def _by_length(series: Sequence[Array]) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for index, each in enumerate(series):
        groups.setdefault(len(each), []).append(index)
    return groups
