"""From the bytes of a delimited file to named columns of text."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter

import charset_normalizer
import polars as pl

from demarcate.data.table import require_distinct
from demarcate.errors import DemarcateError

_SEPARATORS = ",;\t|"
_HEAD_ROWS = 200
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


def read_cells(
    data: bytes, separator: str | None, encoding: str | None
) -> tuple[pl.DataFrame, str]:
    """The table below any title lines, without empty rows and columns, and its separator."""
    text = _decode(data, encoding).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = list(itertools.islice(io.StringIO(text[: 2**22]), _HEAD_ROWS))
    separator = "\t" if separator in ("\\t", "tab") else separator or _sniff(lines)
    if len(separator.encode()) != 1:
        raise DemarcateError(f"the separator must be one plain character, not {separator!r}.")
    names, n_lines = _find_header(lines, separator)
    body = text[sum(map(len, lines[:n_lines])) :]
    cells = _parse(body, separator, len(names))
    filled = cells.select(pl.all().str.contains(r"\S").fill_null(False))
    if len(names) > 1:  # with one column, an empty line is a row with a gap
        cells = cells.filter(filled.select(pl.any_horizontal(pl.all())).to_series())
    kept = [j for j, name in enumerate(names) if name or filled.to_series(j).any()]
    names = [names[j] or f"column_{j + 1}" for j in kept]
    require_distinct(names)
    return pl.DataFrame(
        [cells.to_series(j).alias(name) for j, name in zip(kept, names, strict=True)]
    ), separator


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise DemarcateError(f"{error}. Give another encoding.") from error
    best = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise DemarcateError("it is not UTF-8, UTF-16 or Windows-1252 text. Give its encoding.")
    return str(best)


def _sniff(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    # The later lines are past any title, which would hide the pattern.
    sample = "".join(filled[len(filled) // 2 :][-20:])
    try:
        return csv.Sniffer().sniff(sample, delimiters=_SEPARATORS).delimiter
    except csv.Error:
        return ","


def _find_header(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The names, and how many lines end with them: the first row that is about full."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    try:
        rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    except csv.Error as error:
        raise DemarcateError(f"{error}. Is a quotation mark left open?") from error
    rows = [(cells, end) for cells, end in rows if any(cells)]
    if not rows:
        raise DemarcateError("it is empty.")
    later = [cells for cells, _ in rows[len(rows) // 2 :]]
    used = {
        j
        for j, n in Counter(j for cells in later for j, c in enumerate(cells) if c).items()
        if 2 * n >= len(later)
    }
    for cells, end in rows:
        unnamed = used - {j for j, cell in enumerate(cells) if cell}
        # R and pandas leave the column of row names unnamed.
        if not unnamed or (unnamed == {0} and len(used) > 1) or 4 * len(unnamed) < len(used) - 2:
            if sum(bool(_NUMBER.fullmatch(cell)) and not cell.isdecimal() for cell in cells) > len(
                used
            ) / 2 or (end > rows[0][1] and all(_NUMBER.fullmatch(cell) for cell in cells if cell)):
                break
            width = max(len(cells), Counter(map(len, later)).most_common(1)[0][0])
            return [unicodedata.normalize("NFC", cell) for cell in cells] + [""] * (
                width - len(cells)
            ), end
    raise DemarcateError("no row names all the columns. Add a header, or give the separator.")


def _parse(body: str, separator: str, width: int) -> pl.DataFrame:
    schema = {str(j): pl.String for j in range(width)}
    if not body.strip():
        return pl.DataFrame(schema=schema)
    # A header of our own fixes the width, however short the first row is.
    source = (separator.join(schema) + "\n" + body).encode()
    try:
        cells = pl.read_csv(source, separator=separator, schema=schema)
        if not cells.to_series(-1).has_nulls() and f'{separator} "' not in body:
            return cells
    except pl.exceptions.ComputeError:
        pass
    return pl.DataFrame(_checked_rows(body, separator, width), schema, orient="row")


def _checked_rows(body: str, separator: str, width: int) -> list[list[str | None]]:
    """The careful reading, for a file whose rows may not all have the header's length."""
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str | None]] = []
    try:
        for row in reader:
            if any(row[width:]) or (any(row) and len(row) < width):
                raise DemarcateError(
                    f"row {len(rows) + 1:,} has {len(row)} values but there are {width} columns: "
                    f"{separator.join(row)[:60]!r}. Correct it, or give the separator."
                )
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
    except csv.Error as error:
        raise DemarcateError(f"row {len(rows) + 1:,} is badly quoted ({error}).") from error
    return rows
