"""From columns of text to numbers, booleans, dates and gaps. What is ambiguous is refused."""

from collections.abc import Collection

import polars as pl

from demarcate.data.column import TRUTH
from demarcate.data.files.dates import FEW_LEVELS, read_dates
from demarcate.errors import DemarcateError, warn

_GAPS = [
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "<NA>",
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
]
# These could be the names of levels, so they are gaps only among numbers and dates.
_GAPS_AMONG_NUMBERS = [
    ".",
    "-",
    "--",
    "?",
    "\u2013",
    "\u2014",
    "na",
    "n.a.",
    "n/a",
    "nan",
    "nat",
    "none",
    "null",
    "missing",
]
_GROUPING = "[ \u00a0\u202f']"
_CURRENCY = "[$\u20ac\u00a3\u00a5\u20b9]"
_ACCOUNTING_NEGATIVE = r"^\((.+)\)$|^(.+)-$"
_NUMBER_WITH_UNIT = r"^[^A-Za-z\d\s]{0,3}\s?\d[\d.,]*\s?[^\d\s]{0,8}$"
_SAMPLE = 100  # values that are tried before a whole column is


def _number_pattern(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}]|{_GROUPING})[0-9]{{3}})+"
    digits = f"(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"(?i)^[-+]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)$"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def typed_columns(
    cells: pl.DataFrame, separator: str, decimal: str | None, text: Collection[str]
) -> pl.DataFrame:
    """Give each column the type that all its values share. `text` columns are only tidied."""
    if decimal not in (None, ".", ","):
        raise DemarcateError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    point_is_decimal = decimal == "." or (decimal is None and separator == ",")
    plain = cells.select(pl.all().cast(pl.Float64, strict=False))
    columns, numerals = {}, {}
    for column, numbers in zip(cells, plain, strict=True):
        is_plain = numbers.null_count() == column.null_count()
        if column.name in text:
            columns[column.name] = _tidy(column)
        elif is_plain and (point_is_decimal or not column.str.contains(".", literal=True).any()):
            columns[column.name] = _narrowed(column, numbers)
        else:
            tidy = _tidy(column)
            values = _without(tidy, _GAPS_AMONG_NUMBERS, any_case=True)
            if tidy.count() and not values.count():  # words such as "none" and nothing else
                columns[column.name] = tidy
            elif marks := _possible_marks(values, decimal):
                numerals[column.name] = _bare(values), marks
            else:
                dates = read_dates(values)
                columns[column.name] = _words(tidy) if dates is None else dates
    # One column that can be read only one way settles the others.
    settled = {marks[0] for _, marks in numerals.values() if len(marks) == 1}
    if numerals and any(map(_has_fractions, columns.values())):
        settled.add(".")
    for name, (values, marks) in numerals.items():
        columns[name] = _numbers(values, [m for m in marks if m in settled] or marks, separator)
    return pl.DataFrame([columns[name] for name in cells.columns])


def _has_fractions(column: pl.Series) -> bool:
    return column.dtype == pl.Float64 and bool((column % 1 > 0).any())


def _without(column: pl.Series, gaps: list[str], *, any_case: bool = False) -> pl.Series:
    is_gap = (column.str.to_lowercase() if any_case else column).is_in(gaps)
    return pl.select(pl.when(~is_gap).then(column).alias(column.name)).to_series()


def _tidy(column: pl.Series) -> pl.Series:
    return _without(column.str.strip_chars().str.normalize("NFC"), _GAPS)


def _narrowed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if (numbers.head(_SAMPLE) % 1 == 0).all():
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count() < len(text):
            return whole
    return numbers.fill_nan(None)


def _bare(values: pl.Series) -> pl.Series:
    """Write each minus as a leading hyphen, and drop a currency sign if there is only one."""
    values = values.str.replace("\u2212", "-", literal=True)
    if values.str.extract(f"({_CURRENCY})").drop_nulls().n_unique() == 1:
        values = values.str.replace(rf"\s*{_CURRENCY}\s*", "")
    if values.str.contains(_ACCOUNTING_NEGATIVE).all():  # codes, such as (1) and (2)
        return values
    return values.str.replace(_ACCOUNTING_NEGATIVE, "-${1}${2}")


def _possible_marks(values: pl.Series, decimal: str | None) -> list[str]:
    """The decimal marks under which every value is a number."""
    if not values.drop_nulls().head(_SAMPLE).str.contains("(?i)[0-9]|inf").all():
        return []
    bare, marks = _bare(values), [decimal] if decimal else list(_NUMBER)
    return [mark for mark in marks if bare.str.contains(_NUMBER[mark]).all()]


def _numbers(values: pl.Series, marks: list[str], separator: str) -> pl.Series:
    if len(marks) > 1:
        # A point is a decimal point unless the file is of the kind that has decimal commas.
        doubtful = values.str.contains("[.,]" if separator == ";" else ",")
        if doubtful.any():
            row = doubtful.arg_true()[0]
            raise DemarcateError(
                f"Column {values.name!r} has {values[row]!r} in row {row + 1:,}, and nothing shows "
                "whether its mark is for decimals or thousands. Give the decimal mark: --decimal "
                "on the command line, or decimal= in read_table."
            )
    other = "," if marks[0] == "." else r"\."
    digits = values.str.replace_all(f"{other}|{_GROUPING}", "").str.replace(",", ".", literal=True)
    return _narrowed(digits, digits.cast(pl.Float64))


def _words(column: pl.Series) -> pl.Series:
    """true and false are booleans. yes and no stay text, each in its commonest spelling."""
    if not column.head(_SAMPLE).str.to_lowercase().is_in(list(TRUTH)).all():
        _note_near_numbers(column)
        return column
    counts = column.drop_nulls().rename("word").value_counts().sort("count", "word")
    spellings = {word.lower(): word for word in counts["word"]}
    if spellings.keys() <= {"true", "false"}:
        return column.str.to_lowercase() == "true"
    if spellings.keys() <= {"yes", "no"} and len(spellings) < len(counts):
        return column.str.to_lowercase().replace(spellings)
    return column


def _note_near_numbers(column: pl.Series) -> None:
    """Units or a stray word make text of a column. That may be meant, as in 0, 1, 2 and 3+."""
    numeric = column.drop_nulls().head(_SAMPLE).str.contains(_NUMBER_WITH_UNIT)
    if 4 * numeric.sum() <= 3 * len(numeric):
        return
    bare = _bare(_without(column, _GAPS_AMONG_NUMBERS, any_case=True))
    strays = min(((~bare.str.contains(number)).arg_true() for number in _NUMBER.values()), key=len)
    all_labels = len(strays) == column.count() and column.n_unique() <= FEW_LEVELS  # 1st, 2nd
    if len(strays) and not all_labels:
        row = strays[0]
        note = (
            f"Column {column.name!r} is read as text, because {column[row]!r} in row {row + 1:,} "
            "is not a number. If it holds numbers, remove units and words from it."
        )
        warn([note])
