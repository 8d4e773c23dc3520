"""A row of totals below the data, which would count as one enormous case."""

import math

import polars as pl

from demarcate.errors import DemarcateError

_WORDS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
_ENOUGH_ROWS = 10  # for sums not to match by chance


def refuse_totals(table: pl.DataFrame) -> None:
    """Sums must confirm it, because "total" can be a level like any other."""
    if len(table) < 3:
        return
    texts = [cell for cell in table.row(-1) if isinstance(cell, str)]
    labelled = any(text.lower().rstrip(":") in _WORDS for text in texts)
    sums = [c.name for c in table if c.dtype.is_numeric() and _ends_in_its_sum(c)]
    unlabelled = not texts and len(sums) > 1 and len(table) > _ENOUGH_ROWS
    if sums and (labelled or unlabelled):
        raise DemarcateError(
            f"The last row, row {len(table):,}, holds totals: its {sums[0]!r} is the sum of the "
            "rows above. Delete that row."
        )


def _ends_in_its_sum(column: pl.Series) -> bool:
    last, above = column[-1], column.head(-1).cast(pl.Float64)
    # The cells may have been rounded after they were summed.
    return bool(last) and math.isclose(last, above.sum(), rel_tol=1e-3) and last != above.max()
