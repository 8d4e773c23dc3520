"""From drawn values back to a table with the columns and types of training."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from demarcate.arrays import Array, Floats, Indices
from demarcate.data.encoder import Encoder
from demarcate.data.factors import Category
from demarcate.errors import DemarcateError, listing

_MICROSECONDS_A_DAY = 86_400e6


def discrete_groups(encoder: Encoder) -> list[tuple[Indices, Floats]]:
    """The columns of Z that can take only some values: dummies, indicators and flags.

    Each group's columns are all at their first value, except that one may be at its second.
    """
    layout, profile = encoder.layout, encoder.profile
    groups = [(columns, np.array([0.0, 1.0])) for columns in layout.references.values()]
    for place, source in enumerate(layout.plain.tolist(), start=1):
        if profile.two_valued[source]:
            ends = np.array([profile.low[source], profile.high[source]])
            groups.append(
                (np.array([place]), (ends - profile.mean[source]) * profile.factor[source])
            )
    gaps = 1 + len(layout.plain) + np.arange(len(layout.gaps))
    return groups + [(gaps[j : j + 1], np.array([0.0, 1.0])) for j in range(len(gaps))]


def decode(encoder: Encoder, rows: Floats) -> dict[str, Array]:
    """The numbers and level codes behind rows of Z. Columns built from others are ignored."""
    layout, profile, names = encoder.layout, encoder.profile, encoder.schema.names
    values: dict[str, Array] = {
        names[source]: profile.mean[source] + profile.spread[source] * rows[:, place]
        for place, source in enumerate(layout.plain.tolist(), start=1)
    }
    for place, source in enumerate(layout.gaps.tolist(), start=1 + len(layout.plain)):
        if names[source] in values:
            values[names[source]][rows[:, place] > 0.5] = np.nan
    for factor in encoder.factors:
        if isinstance(factor, Category) and len(factor.shares) == 1:
            values[factor.column] = np.zeros(len(rows), np.int64)
        elif isinstance(factor, Category) and factor.names[0] in layout.references:
            dummies = rows[:, layout.references[factor.names[0]]]
            values.setdefault(
                factor.column, np.where(dummies.max(axis=1) > 0.5, dummies.argmax(axis=1) + 1, 0)
            )
    return values


def typed_table(encoder: Encoder, values: Mapping[str, Array]) -> pl.DataFrame:
    """A frame from each column's numbers or, for a category, level codes."""
    schema, profile = encoder.schema, encoder.profile
    if absent := [name for name in schema.names if name not in values]:
        raise DemarcateError(
            f"The model knows {listing(absent)} only through other terms, which cannot be turned "
            "back into values. Add the plain column to the formula."
        )
    levels = {f.column: f.levels for f in encoder.factors if isinstance(f, Category)}
    columns = []
    for source in np.argsort(schema.used).tolist():
        name, kind = schema.names[source], schema.kinds[source]
        drawn = values[name]
        if kind == "category":
            columns.append(pl.Series(name, [*levels[name], None], pl.String).gather(drawn))
            continue
        if profile.two_valued[source]:
            low, high = profile.low[source], profile.high[source]
            drawn = np.where(np.isnan(drawn), np.nan, np.where(drawn > (low + high) / 2, high, low))
        series = pl.Series(name, drawn, pl.Float64, nan_to_null=True)
        if kind == "date":
            series = (series * _MICROSECONDS_A_DAY).cast(pl.Int64).cast(pl.Datetime("us"))
        columns.append(series.cast(pl.Boolean) if kind == "boolean" else series)
    return pl.DataFrame(columns)
