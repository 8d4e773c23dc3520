"""A saved model as a command uses it: its rule, and its reading of a new file."""

from pathlib import Path
from typing import Any

import polars as pl

from demarcate.cli.options import decision_settings
from demarcate.data.column import loose_key, parse_number
from demarcate.data.factors import Category
from demarcate.data.files.reading import RawTable
from demarcate.models.base import Classifier
from demarcate.models.registry import load


def load_with_rule(
    path: Path,
    priors: list[str] | None,
    costs: list[str] | None,
    threshold: float | None,
    positive: str | None,
) -> Classifier[Any]:
    """The model, under any decision options that were given."""
    model: Classifier[Any] = load(path)
    settings = decision_settings(model._record.classes.names, priors, costs, threshold, positive)
    return model.with_decision(**settings) if settings else model


def typed_for(
    model: Classifier[Any],
    raw: RawTable,
    decimal: str | None,
    target: str | None = None,
    *also: str | None,
) -> pl.DataFrame:
    """The columns that the model reads, with `target` and `also`, typed as they were in training.

    Other columns stay text, so that nothing in them can stop the command.
    """
    record = model._record
    schema, names = record.encoder.schema, raw.cells.columns
    if not schema.named:
        return raw.typed(decimal)
    found = [names[position] for position in schema.locate(names)]
    in_file = dict(zip(schema.names, found, strict=True))
    words = {
        in_file[factor.column]: factor.levels
        for factor in record.encoder.factors
        if isinstance(factor, Category)
        and schema.kinds[schema.place[factor.column]] == "category"
        and not _are_formatted(factor.levels)
    }
    if target and target in names and isinstance(record.classes.labels[0], str):
        words[target] = record.classes.names
    typed = {*found, target, *also} - words.keys()
    table = raw.typed(decimal, text=[name for name in names if name not in typed])
    if raw.separator is None:
        return table
    # NA is no gap to a model that knows it as a level or a class.
    return table.with_columns(
        table[name].fill_null(_known(raw.cells[name], levels)) for name, levels in words.items()
    )


def carried(raw: RawTable, typed: pl.DataFrame) -> pl.DataFrame:
    """The input's columns for a format with types: as they were read, unless that changes them."""
    if raw.separator is None:
        return typed
    return pl.DataFrame(
        [
            cells if column.dtype == pl.String or cells.str.contains(r"^0\d+$").any() else column
            for cells, column in zip(raw.cells, typed, strict=True)
        ]
    )


def _known(cells: pl.Series, levels: list[str]) -> pl.Series:
    cells = cells.str.strip_chars()
    return cells.set(~cells.is_in(levels).fill_null(False), None)


def _are_formatted(levels: list[str]) -> bool:
    """Were the levels numbers or dates, which another file may spell in another way?"""
    return all(
        (parse_number(level) is not None and loose_key(level) == level)
        or parse_number(level, "date") is not None
        for level in levels
    )
