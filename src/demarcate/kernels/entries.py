"""Column by column work on the entries of a compressed-row matrix."""

import numpy as np

from demarcate.arrays import Array, Floats
from demarcate.kernels.compile import kernel
from demarcate.kernels.pool import for_each, ordered_map
from demarcate.kernels.tiles import LARGEST

_SPAN = 2**21


def entry_ranges(indices: Array, values: Floats, width: int) -> Floats:
    """Each column's least and greatest value (2, columns), counting 0 among them."""

    def of_span(span: slice) -> Floats:
        out = np.zeros((width, 2))
        _widen(indices[span], values[span], out)
        return out

    extremes = np.zeros((width, 2))
    for part in ordered_map(of_span, _spans(values)):
        np.maximum(extremes, part, out=extremes)
    return np.array([-extremes[:, 0], extremes[:, 1]])


def scaled_entries(indices: Array, values: Floats, factors: Floats) -> Floats:
    """Each value times its column's factor, clipped as a tile's values are."""
    out = np.empty(len(values))
    for_each(lambda span: _scale(indices[span], values[span], factors, out[span]), _spans(values))
    return out


def _spans(values: Floats) -> list[slice]:
    return [slice(start, start + _SPAN) for start in range(0, len(values), _SPAN)]


@kernel
def _widen(indices: Array, values: Floats, out: Floats) -> None:
    for entry in range(len(values)):
        j, value = np.uint64(indices[entry]), values[entry]
        if -value > out[j, 0]:
            out[j, 0] = -value
        if value > out[j, 1]:
            out[j, 1] = value


@kernel
def _scale(indices: Array, values: Floats, factors: Floats, out: Floats) -> None:
    for entry in range(len(values)):
        value = values[entry] * factors[np.uint64(indices[entry])]
        value = LARGEST if value > LARGEST else value
        out[entry] = -LARGEST if value < -LARGEST else value
