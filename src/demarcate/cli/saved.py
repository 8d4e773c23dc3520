"""A saved model as a command uses it: its rule, and its reading of a new file."""

from pathlib import Path
from typing import Any

import polars as pl

from demarcate.cli.options import decision_settings
from demarcate.data.column import loose_key, parse_number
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
    model: Classifier[Any], raw: RawTable, decimal: str | None, *also: str | None
) -> pl.DataFrame:
    """The columns that the model reads, and those named in `also`, typed as they were in training.

    Other columns stay text, so that nothing in them can stop the command.
    """
    record = model._record
    schema, names = record.encoder.schema, raw.cells.columns
    if not schema.named:
        return raw.typed(decimal)
    found = [names[position] for position in schema.locate(names)]
    levels = {getattr(f, "column", None): getattr(f, "levels", []) for f in record.encoder.factors}
    typed = {
        name
        for name, own, kind in zip(found, schema.names, schema.kinds, strict=True)
        if kind != "category" or _are_formatted(levels[own])
    }
    typed |= {
        name
        for name in also
        if name and (name != record.target or not isinstance(record.classes.labels[0], str))
    }
    return raw.typed(decimal, text=[name for name in names if name not in typed])


def _are_formatted(levels: list[str]) -> bool:
    """Were the levels numbers or dates, which another file may spell in another way?"""
    return all(
        (parse_number(level) is not None and loose_key(level) == level)
        or parse_number(level, "date") is not None
        for level in levels
    )
