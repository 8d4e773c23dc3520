"""Words for the rows that a model could not take as they stood."""

import polars as pl

from demarcate.data.schema import Doubt
from demarcate.errors import counted


def flag_column(doubts: list[Doubt], n_rows: int) -> pl.Series:
    """Each row's doubts as text, such as "Job: unseen category", or "" if it has none."""
    parts = [
        pl.when(pl.Series(rows)).then(pl.lit(f"{column}: {problem}" if column else problem))
        for column, problem, rows in sorted(
            doubts, key=lambda doubt: (not doubt.column, *doubt[:2])
        )
        if rows.any()
    ]
    if not parts:
        return pl.repeat("", n_rows, eager=True).alias("flags")
    return pl.select(flags=pl.concat_str(parts, separator="; ", ignore_nulls=True)).to_series()


def doubt_notes(doubts: list[Doubt]) -> list[str]:
    """The same for output that has no place for flags."""
    return [
        f"{column}: {problem} in {counted(int(rows.sum()), 'row')}, first in row "
        f"{int(rows.argmax()) + 1:,}. Such values are treated as unknown."
        for column, problem, rows in doubts
        if rows.any()
    ]
