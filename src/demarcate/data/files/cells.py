"""From columns of text to numbers, booleans, dates and gaps. What is ambiguous is refused."""

from collections.abc import Collection

import polars as pl

from demarcate.data.column import TRUTH
from demarcate.errors import DemarcateError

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
_NUMBER = {
    mark: rf"^[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:[{other}]|{_GROUPING})\d{{3}})+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    for mark, other in ((".", ","), (",", "."))
}
_TIMES = (
    "",
    " %H:%M:%S%.f",
    "T%H:%M:%S%.f",
    " %H:%M",
    "T%H:%M",
    "T%H:%M:%S%.f%#z",
    " %H:%M:%S%.f%#z",
)
_DATES = {
    r"^\d{4}-\d\d?-\d\d?": ["%Y-%m-%d"],
    r"^\d{4}/\d\d?/\d\d?": ["%Y/%m/%d"],
    r"^\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y"],
    r"^\d\d?/\d\d?/\d{4}": ["%d/%m/%Y", "%m/%d/%Y"],
    r"^\d\d?-\d\d?-\d{4}": ["%d-%m-%Y", "%m-%d-%Y"],
    r"^\d\d?/\d\d?/\d\d\b": ["%d/%m/%y", "%m/%d/%y"],
    r"^\d\d?-[A-Za-z]{3}-\d{4}": ["%d-%b-%Y"],
    r"^\d\d?-[A-Za-z]{3}-\d\d\b": ["%d-%b-%y"],
    r"^\d\d? [A-Za-z]+ \d{4}": ["%d %B %Y"],
    r"^[A-Za-z]+ \d\d?, \d{4}": ["%B %d, %Y"],
}


def typed_columns(
    cells: pl.DataFrame, separator: str, decimal: str | None, text: Collection[str]
) -> pl.DataFrame:
    """Give each column the type that all its values share. `text` columns are only tidied."""
    if decimal not in (None, ".", ","):
        raise DemarcateError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    plain = cells.select(pl.all().cast(pl.Float64, strict=False))
    columns, numerals = {}, {}
    for column, numbers in zip(cells, plain, strict=True):
        if column.name in text:
            columns[column.name] = _tidy(column)
        elif decimal != "," and separator == "," and numbers.null_count() == column.null_count():
            columns[column.name] = _narrowed(column, numbers)
        else:
            tidy = _tidy(column)
            values = _without(tidy, _GAPS_AMONG_NUMBERS, any_case=True).str.replace("\u2212", "-")
            if marks := _possible_marks(values, decimal):
                numerals[column.name] = values, marks
            else:
                dates = _dates(values)
                columns[column.name] = _words(tidy) if dates is None else dates
    # One column that can be read only one way settles the others.
    settled = {marks[0] for _, marks in numerals.values() if len(marks) == 1}
    if any(column.dtype == pl.Float64 and (column % 1 > 0).any() for column in columns.values()):
        settled.add(".")
    for name, (values, marks) in numerals.items():
        columns[name] = _numbers(values, [m for m in marks if m in settled] or marks, separator)
    return pl.DataFrame([columns[name] for name in cells.columns])


def _without(column: pl.Series, gaps: list[str], *, any_case: bool = False) -> pl.Series:
    is_gap = (column.str.to_lowercase() if any_case else column).is_in(gaps)
    return pl.select(pl.when(~is_gap).then(column).alias(column.name)).to_series()


def _tidy(column: pl.Series) -> pl.Series:
    return _without(column.str.strip_chars().str.normalize("NFC"), _GAPS)


def _narrowed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if (numbers.head(100) % 1 == 0).all():
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count() < len(text):
            return whole
    return numbers.fill_nan(None)


def _possible_marks(values: pl.Series, decimal: str | None) -> list[str]:
    def fits(part: pl.Series, mark: str) -> bool:
        return bool(
            (part.str.contains(_NUMBER[mark]) | part.str.contains(r"(?i)^[-+]?inf(inity)?$")).all()
        )

    marks = [decimal] if decimal else list(_NUMBER)
    return [mark for mark in marks if fits(values.head(100), mark) and fits(values, mark)]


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


def _dates(values: pl.Series) -> pl.Series | None:
    first = values.drop_nulls().head(1)
    forms = next((forms for start, forms in _DATES.items() if first.str.contains(start).all()), [])
    readings = []
    for form in forms:
        parsed = [
            values.str.to_datetime(form + time, time_unit="us", strict=False).dt.replace_time_zone(
                None
            )
            for time in _TIMES
        ]
        readings.append(pl.select(pl.coalesce(parsed)).to_series())
    whole = [dates for dates in readings if dates.null_count() == values.null_count()]
    if len(whole) > 1 and not whole[0].equals(whole[1]):
        row = (whole[0] != whole[1]).arg_true()[0]
        raise DemarcateError(
            f"Column {values.name!r} has {values[row]!r} in row {row + 1:,}, and nothing shows "
            "whether the day or the month comes first. Write dates as year-month-day."
        )
    if whole:
        return (
            whole[0].cast(pl.Date) if (whole[0] == whole[0].dt.truncate("1d")).all() else whole[0]
        )
    for dates in readings:
        if 4 * (unread := dates.is_null() & values.is_not_null()).sum() < values.count():
            row = unread.arg_true()[0]
            raise DemarcateError(
                f"Column {values.name!r} is mostly dates but has {values[row]!r} in row "
                f"{row + 1:,}. Correct such values or leave them empty."
            )
    return None


def _words(column: pl.Series) -> pl.Series:
    """true and false are booleans. yes and no stay text, each in its commonest spelling."""
    if not column.head(100).str.to_lowercase().is_in(list(TRUTH)).all():
        return column
    counts = column.drop_nulls().rename("word").value_counts().sort("count", "word")
    spellings = {word.lower(): word for word in counts["word"]}
    if spellings.keys() <= {"true", "false"}:
        return column.str.to_lowercase() == "true"
    if spellings.keys() <= {"yes", "no"} and len(spellings) < len(counts):
        return column.str.to_lowercase().replace(spellings)
    return column
