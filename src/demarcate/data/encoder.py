"""The stored recipe that turns a table into a design matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from demarcate.arrays import Codes, Floats, Indices
from demarcate.data.blocks import Block, DenseColumns
from demarcate.data.factors import Category, Derived
from demarcate.data.layout import Layout, Piece
from demarcate.data.profile import Profile, column_ranges
from demarcate.data.schema import Doubt, Reading, Schema, infinite_value
from demarcate.errors import DemarcateError
from demarcate.kernels.dummies import append_entries, count_entries
from demarcate.kernels.tiles import LARGEST
from demarcate.storage.records import require

_FAR = 0.5  # of the training range, beyond either end


@dataclass(frozen=True)
class Encoder:
    """Terms and everything that was learned about them. `Layout` explains the numbering."""

    schema: Schema
    profile: Profile  # of the source columns that are read as numbers
    factors: list[Category | Derived]
    terms: list[tuple[int, ...]]
    product_profile: Profile  # of the dense columns that terms build
    keeps_sparse: bool

    def __post_init__(self) -> None:
        count = self.schema.n_numbers + len(self.factors)
        require(
            len(self.profile.mean) == self.schema.n_numbers
            and all(0 <= factor < count for term in self.terms for factor in term)
            and len(self.product_profile.mean) == len(self.layout.products),
            "the list of terms",
        )

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.schema, self.profile, self.factors, self.terms)

    @cached_property
    def to_user(self) -> Any:
        """The sparse matrix that takes coefficients of Z to coefficients in the user's units."""
        scaling = np.zeros((2, self.layout.width))
        scaling[:, 1 : 1 + self._scaling.shape[1]] = self._scaling
        return self.layout.to_user(*scaling)

    @cached_property
    def reach(self) -> Floats:
        """How far from 0 each column of Z got in training. A dummy's or an indicator's is 1."""

        def of(profile: Profile) -> Floats:
            return (
                np.maximum(profile.high - profile.mean, profile.mean - profile.low) * profile.factor
            )

        layout = self.layout
        dense = [
            [1],
            of(self.profile)[layout.plain],
            np.ones(len(layout.gaps)),
            of(self.product_profile),
        ]
        known = np.concatenate(dense)
        return np.append(known, np.ones(layout.width - len(known)))

    def encode(self, reading: Reading) -> Block:
        """All rows of the design matrix. Plain numeric columns are not copied."""
        layout, n_rows = self.layout, reading.table.n_rows
        if self.keeps_sparse:
            matrix = sparse_input(reading)
            values = np.clip(matrix.data * self._scaling[1][matrix.indices], -LARGEST, LARGEST)
            scaled = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
            return Block.of(DenseColumns.of([]), np.empty((2, 0)), scaled, n_rows)
        every = reading.dense()
        if self._is_plain:
            return Block.of(every, self._scaling, None, n_rows)
        values_of = TermValues(layout, reading)
        dense = every.select(layout.plain) + every.select(layout.gaps, as_gaps=True)
        dense += DenseColumns.of([values_of.product(piece) for piece in layout.products])
        return Block.of(dense, self._scaling, values_of.dummies(), n_rows)

    @cached_property
    def indirect_sources(self) -> Indices:
        """The numeric source columns that no kernel reads as they stand."""
        return np.setdiff1d(np.arange(self.schema.n_numbers), self.layout.plain)

    def unexpected_gaps(self, reading: Reading) -> list[Doubt]:
        """Gaps in numeric columns that had none in training."""
        complete = np.flatnonzero(~self.profile.has_gaps).tolist()
        doubts = (Doubt(self.schema.names[j], "missing", reading.gaps(j)) for j in complete)
        return [doubt for doubt in doubts if doubt.rows.any()]

    def far_values(self, reading: Reading) -> list[Doubt]:
        """Values far outside the training range."""
        margin = _FAR * (self.profile.high - self.profile.low)
        lows, highs = self.profile.low - margin, self.profile.high + margin
        if self.keeps_sparse:
            matrix = sparse_input(reading)
            far = (matrix.data < lows[matrix.indices]) | (matrix.data > highs[matrix.indices])
            suspects = np.unique(matrix.indices[far])
        else:
            least, greatest = column_ranges(reading.dense(), reading.table.n_rows)
            suspects = np.flatnonzero((least < lows) | (greatest > highs))
        doubts = []
        for source in suspects:
            values = reading.numbers(source)
            outside = (values < lows[source]) | (values > highs[source])
            doubts.append(
                Doubt(self.schema.names[source], "far outside the training range", outside)
            )
        return doubts

    @cached_property
    def _is_plain(self) -> bool:
        """Is the design matrix just the numeric source columns, in their order?"""
        every = np.arange(self.schema.n_numbers)
        only_plain = not self.factors and self.layout.width == 1 + len(every)
        return only_plain and np.array_equal(self.layout.plain, every)

    @cached_property
    def _scaling(self) -> Floats:
        """The centre and the factor of each dense column. Indicators stay as 0 and 1."""
        plain, n_gaps, products = self.layout.plain, len(self.layout.gaps), self.product_profile
        return np.array(
            [
                np.concatenate([self.profile.mean[plain], np.zeros(n_gaps), products.mean]),
                np.concatenate([self.profile.factor[plain], np.ones(n_gaps), products.factor]),
            ]
        )


class TermValues:
    """The columns that terms build from one table, computing each factor once."""

    def __init__(self, layout: Layout, reading: Reading) -> None:
        self.layout, self.reading = layout, reading
        self._outputs: dict[int, Floats] = {}
        self._codes: dict[int, Codes] = {}

    def product(self, piece: Piece) -> Floats:
        """The product of a piece's numbers, with each gap at its training mean."""
        product = np.ones(self.reading.table.n_rows)
        for atom in piece.numbers:
            mean, origin, factor = self.layout.standardising(piece, atom)
            values = self._numbers(*atom)
            with np.errstate(all="ignore"):
                product *= (np.where(np.isnan(values), mean, values) - origin) * factor
            np.clip(np.nan_to_num(product, copy=False), -LARGEST, LARGEST, out=product)
        return product

    def dummies(self) -> Any:
        """The sparse part of the design matrix, or None if there is none."""
        pieces, patterns = self.layout.dummies, self.layout.patterns
        for number, factor in self.layout.factors.items():
            if isinstance(factor, Category):  # also those with no dummies, for their doubts
                self._codes[number] = factor.codes(self.reading)
        if not pieces:
            return None
        codes = [self._combined_codes(piece) for piece in pieces]
        starts = np.zeros(self.reading.table.n_rows + 1, np.int64)
        for piece_codes, pattern in zip(codes, patterns, strict=True):
            count_entries(piece_codes, pattern.indptr.astype(np.int64), starts[1:])
        np.cumsum(starts, out=starts)
        indices, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
        cursors, width = starts[:-1].copy(), 0
        for piece, piece_codes, pattern in zip(pieces, codes, patterns, strict=True):
            multipliers = self.product(piece) if piece.numbers else np.empty(0)
            places = (pattern.indices + width).astype(np.int32)
            entries = pattern.indptr.astype(np.int64), places, pattern.data
            append_entries(piece_codes, multipliers, entries, cursors, indices, values)
            width += pattern.shape[1]
        row_starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return sparse.csr_array((values, indices, row_starts), (len(cursors), width))

    def _numbers(self, factor: int, output: int) -> Floats:
        derived = self.layout.factors.get(factor)
        if not isinstance(derived, Derived):
            return self.reading.numbers(factor).astype(np.float64, copy=False)
        if factor not in self._outputs:
            self._outputs[factor] = derived.values(self.reading)
        return np.asarray(self._outputs[factor][output])

    def _combined_codes(self, piece: Piece) -> Codes:
        codes = self._codes[piece.categories[0]]
        for factor in piece.categories[1:]:
            n_codes = np.int32(len(self.layout.category(factor).shares) + 1)
            codes = codes * n_codes + self._codes[factor]
        return codes


def sparse_input(reading: Reading) -> Any:
    """The used columns as a canonical sparse matrix of finite float64 values."""
    table = reading.table
    matrix = table.sparse
    if matrix is None:
        matrix = np.column_stack([reading.numbers(j) for j in range(len(reading.positions))])
    elif not np.array_equal(reading.positions, np.arange(table.width)):
        matrix = matrix[:, reading.positions]
    matrix = sparse.csr_array(matrix, dtype=np.float64)
    matrix.check_format()  # kernels trust its indices
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    for entry in np.flatnonzero(~np.isfinite(matrix.data)):
        name = reading.schema.names[matrix.indices[entry]]
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        if np.isinf(matrix.data[entry]):
            raise infinite_value(name, row)
        raise DemarcateError(
            f"Column {name!r} has a missing value (NaN) in row {row + 1:,}. Gaps in sparse "
            "data cannot be imputed: fill them, or fit on a dense table."
        )
    return matrix
