"""A file as `fit` reads it: its class column checked, and its row numbers set aside."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from demarcate.data.files.reading import RawTable
from demarcate.errors import DemarcateError, counted, listing, not_found, warn

# An unnamed first column, which is how R and pandas write row names, is read as column_1.
_IDENTIFIER_NAME = re.compile(r"column_1|unnamed: 0|rownames|row|index|(.*[_ .])?id", re.IGNORECASE)
_ENOUGH_ROWS = 20  # for values not to be all different by chance


class TrainingFile(NamedTuple):
    table: pl.DataFrame
    left_out: list[str]  # columns of `table` that must not become predictors
    notes: list[str]


def read_training(
    raw: RawTable,
    decimal: str | None,
    target: str,
    formula: str | None,
    against: str | None,
    weights: str | None,
    cluster: str | None,
) -> TrainingFile:
    names, roles = raw.cells.columns, [name for name in (target, weights, cluster) if name]
    for name in roles:
        if name not in names:
            raise not_found("column", name, names)
    in_formulas = mentioned(names, formula, against)
    others = [name for name in names if name not in in_formulas and name not in roles]
    every = uses_every_column(formula)
    # Columns that no model reads stay text, so that nothing in them can stop the command.
    table = raw.typed(decimal, text=[] if every or uses_every_column(against or "") else others)
    _refuse_respelt_classes(table[target])
    notes = _gap_label_notes(raw, table[target])
    left_out = [name for name in others if every and _is_identifier(table[name])]
    if left_out:
        notes.append(
            f"Left out {listing(left_out)} as row numbers or identifiers. To use such a column, "
            "name it in --formula."
        )
    if every and cluster and cluster not in (target, weights, *in_formulas):
        left_out.append(cluster)
    warn(notes)
    return TrainingFile(table, left_out, notes)


def uses_every_column(formula: str | None) -> bool:
    """Is there no formula, or one with the `.` that stands for the other columns?"""
    return formula is None or re.search(r"(?<![\w.])\.(?![\w.])", formula) is not None


def mentioned(names: Collection[str], *formulas: str | None) -> set[str]:
    """The names that stand as whole words in any of the formulas."""
    text = " ".join(filter(None, formulas))
    return {
        name
        for name in names
        if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    }


def _is_identifier(column: pl.Series) -> bool:
    whole, text = column.dtype.is_integer(), column.dtype == pl.String
    if not (whole or text) or len(column) < 3 or column.has_nulls():
        return False
    if whole and column[0] in (0, 1) and (column.diff() == 1).all():
        return True
    suspect = _IDENTIFIER_NAME.fullmatch(column.name) or (text and len(column) >= _ENOUGH_ROWS)
    return bool(suspect) and column.n_unique() == len(column)


def _refuse_respelt_classes(labels: pl.Series) -> None:
    """A slip such as 'Good' for 'good' would become a class of its own."""
    if labels.dtype != pl.String:
        return
    spellings: dict[str, str] = {}
    for label in labels.drop_nulls().unique(maintain_order=True):
        key = unicodedata.normalize("NFKC", label).casefold().strip().removesuffix(".")
        if (first := spellings.setdefault(key, label)) != label:
            raise DemarcateError(
                f"Column {labels.name!r} has {first!r} in row {_first_row(labels == first):,} and "
                f"{label!r} in row {_first_row(labels == label):,}. Spell them alike if they are "
                "one class, or rename one if they are two."
            )


def _gap_label_notes(raw: RawTable, labels: pl.Series) -> list[str]:
    """Say so where a label such as NA, which might be North America, was read as a gap."""
    if raw.separator is None or not labels.has_nulls():
        return []
    cells = raw.cells[labels.name].str.strip_chars()
    lost = labels.is_null() & (cells != "")
    if not lost.any():
        return []
    row = _first_row(lost)
    return [
        f"Column {labels.name!r} has {cells[row - 1]!r} in "
        f"{counted(int((cells == cells[row - 1]).sum()), 'row')}, first in row {row:,}, which is "
        "read as no label. If it is a class, rename it."
    ]


def _first_row(found: pl.Series) -> int:
    return int(found.arg_true()[0]) + 1
