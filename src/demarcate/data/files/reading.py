"""`read_table`: CSV, TSV and Parquet."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from demarcate.data.files.cells import typed_columns
from demarcate.data.files.delimited import read_cells
from demarcate.data.files.totals import refuse_totals
from demarcate.errors import DemarcateError, not_found

PARQUET_SUFFIXES = (".parquet", ".pq")
_OTHER_SUFFIXES = (
    ".xlsx",
    ".xls",
    ".xlsm",
    ".ods",
    ".json",
    ".jsonl",
    ".gz",
    ".zip",
    ".dmc",
    ".arrow",
    ".feather",
)


@dataclass(frozen=True)
class RawTable:
    """A file's columns as it holds them. Those of a text file are all text."""

    cells: pl.DataFrame
    separator: str | None  # None if the file has types of its own

    def typed(self, decimal: str | None = None, text: Collection[str] = ()) -> pl.DataFrame:
        if self.separator is None:
            return self.cells
        table = typed_columns(self.cells, self.separator, decimal, text)
        refuse_totals(table)
        return table


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    text: Collection[str] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV or Parquet file, with numbers, booleans, dates and gaps recognised.

    The separator, the decimal mark and the encoding are found from the file unless given.
    The columns named in `text` stay text.

    >>> from demarcate import datasets
    >>> read_table(datasets.path("default")).dtypes
    [String, String, Float64, Float64]
    """
    raw, text = read_raw(path, separator, encoding), [text] if isinstance(text, str) else text
    for name in text:
        if name not in raw.cells.columns:
            raise not_found("column", name, raw.cells.columns)
    return raw.typed(decimal, text)


def read_raw(path: str | os.PathLike[str], separator: str | None, encoding: str | None) -> RawTable:
    file = Path(path).expanduser()
    if file.suffix.lower() in _OTHER_SUFFIXES:
        raise DemarcateError(f"Cannot read {path}: save it as CSV, TSV or Parquet.")
    try:
        if file.suffix.lower() in PARQUET_SUFFIXES:
            with file.open("rb") as opened:
                return RawTable(pl.read_parquet(opened), None)
        return RawTable(*read_cells(file.read_bytes(), separator, encoding))
    except OSError as error:
        raise DemarcateError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (DemarcateError, pl.exceptions.PolarsError) as error:
        raise DemarcateError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error
