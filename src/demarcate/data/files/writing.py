"""Writing result tables."""

import os
import re
from pathlib import Path

import polars as pl

from demarcate.data.column import parse_number
from demarcate.data.files.reading import PARQUET_SUFFIXES
from demarcate.errors import DemarcateError
from demarcate.storage.atomic import replacing

_TEXT_SUFFIXES = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
_FORMULA_START = r"^[=+\-@\t\r]"


def output_separator(path: str | os.PathLike[str]) -> str | None:
    """The separator that the file's name asks for, or None for Parquet."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*_TEXT_SUFFIXES, *PARQUET_SUFFIXES):
        raise DemarcateError(f"Cannot write {path}: name the file .csv, .tsv or .parquet.")
    return _TEXT_SUFFIXES.get(suffix)


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV or Parquet, whole or not at all."""
    separator = output_separator(path)
    with replacing(path) as file:
        try:
            if separator is None:
                table.write_parquet(file)
            else:
                table.write_csv(file, separator=separator)
        except pl.exceptions.PolarsError as error:
            raise DemarcateError(f"Cannot write {path}: {error}") from error


def inert(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype != pl.String:
        return column
    risky = [text for text in column.unique().drop_nulls() if re.match(_FORMULA_START, text)]
    return (
        column.replace({text: f"'{text}" for text in risky if parse_number(text) is None})
        if risky
        else column
    )
