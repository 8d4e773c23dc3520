"""A fitted naive Bayes model's numbers: how they score rows, and how they draw them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from demarcate.arrays import Floats, Indices
from demarcate.data.blocks import Block
from demarcate.kernels.independent import (
    CURVE,
    LINEAR,
    NORMAL,
    STEPS,
    Marginals,
    independent_scores,
)
from demarcate.models.naive_bayes.choice import Density
from demarcate.storage.records import require

_FORMS = {"gaussian": NORMAL, "multinomial": LINEAR, "kernel": CURVE}


@dataclass(frozen=True)
class NaiveBayesState:
    """Column j is read as z = (x - scaling[0, j]) * scaling[1, j], and scored as in `Marginals`.

    For counts, `centres` holds each class's expected count. A sparse Bernoulli column adds its
    constant, and its slope too if it is above 0.
    """

    densities: list[Density]
    scaling: Floats
    constants: Floats
    centres: Floats
    slopes: Floats
    starts: Indices
    tables: Floats

    def check(self, n_classes: int, width: int, is_sparse: bool) -> None:
        sizes = np.diff(self.starts)
        require(
            len(self.densities) == len(sizes) == width
            and self.scaling.shape == (2, width)
            and self.constants.shape
            == self.centres.shape
            == self.slopes.shape
            == (n_classes, width)
            and self.starts[0] == 0
            and self.tables.shape == (n_classes, self.starts[-1])
            and (sizes >= (self.marginals.forms >= STEPS) * (not is_sparse)).all()
            and all(np.isfinite(part).all() for part in self.marginals),
            "the model",
        )

    @cached_property
    def marginals(self) -> Marginals:
        forms = np.array([_FORMS.get(density, STEPS) for density in self.densities], np.int64)
        return Marginals(forms, self.constants, self.centres, self.slopes, self.starts, self.tables)

    def log_likelihoods(self, block: Block) -> Floats:
        """The sum over all columns, as (classes, rows)."""
        if block.dense_width < block.width:
            return block.scores(np.column_stack([self.constants.sum(axis=1), self.slopes]))
        out = np.empty((len(self.constants), len(block.rows)))
        independent_scores(block.columns, block.rows, self.marginals, out)
        return out

    def by_column(self, block: Block) -> Floats:
        """Each column's part, as (columns, classes, rows)."""
        if block.dense_width < block.width:
            values = block.sparse_part().toarray().T[:, None]
            return np.asarray(self.constants.T[:, :, None] + self.slopes.T[:, :, None] * values)
        out = np.empty((len(self.densities), len(self.constants), len(block.rows)))
        whole = block.columns
        for j, part in enumerate(out):
            columns = whole._replace(
                sources=whole.sources[:, [j]].copy(),
                scaling=whole.scaling[:, [j]].copy(),
                unusual=whole.unusual[j : j + 1],
            )
            per_class = [each[:, [j]].copy() for each in self.marginals[1:4]]
            forms, starts = self.marginals.forms[j : j + 1], self.starts[j : j + 2]
            marginals = Marginals._make([forms, *per_class, starts, self.tables])
            independent_scores(columns, block.rows, marginals, part)
        return out

    def draw(self, j: int, k: int, count: int, random: np.random.Generator) -> Floats:
        """Values of column j in class k. A flag comes as 0 or 1, and a category as its code."""
        density, (origin, factor) = self.densities[j], self.scaling[:, j]
        if density == "multinomial":
            return random.poisson(self.centres[k, j], count).astype(np.float64)
        if density == "gaussian":
            if not factor:
                return np.full(count, origin)
            return np.asarray(
                origin
                + random.normal(self.centres[k, j], 0.5**0.5 / self.slopes[k, j], count) / factor
            )
        logs = self.tables[k, self.starts[j] : self.starts[j + 1]]
        chances = np.exp(
            logs if len(logs) else self.constants[k, j] + np.array([0, self.slopes[k, j]])
        )
        cells = random.choice(len(chances), count, p=chances / chances.sum()).astype(np.float64)
        if density in ("bernoulli", "categorical"):
            return cells
        return np.asarray(
            origin + (cells + random.random(count) - 0.5 * (density == "kernel")) / factor
        )


def with_presence(block: Block) -> Block:
    """A sparse block with 1 for every value above 0."""
    values = (block.columns.values > 0).astype(np.float64)
    return replace(block, columns=block.columns._replace(values=values))
