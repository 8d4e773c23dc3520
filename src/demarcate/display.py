"""A titled set of facts, tables and notes, shown alike in terminals, notebooks and JSON."""

import html
import io
import math
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

_MOST_ROWS = 200
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Fact(NamedTuple):
    key: str  # in JSON
    label: str
    value: Any


class Section(NamedTuple):
    key: str  # in JSON
    title: str
    table: pl.DataFrame
    json_only: tuple[str, ...] = ()  # columns that the title makes needless for a reader

    @property
    def shown(self) -> pl.DataFrame:
        return self.table.drop(self.json_only)


@dataclass(repr=False)
class Summary:
    """Print it, leave it at the end of a notebook cell, or take `to_dict()`."""

    title: str
    facts: list[Fact] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """The same content as JSON data, in which an undefined number is None."""
        content = {fact.key: fact.value for fact in self.facts if fact.key}
        content |= {section.key: section.table.to_dicts() for section in self.sections}
        return dict(json_ready({**content, "notes": self.notes}))

    def render(self, width: int, *, colour: bool = False) -> str:
        """The text for a terminal. A table too wide for it runs over rather than lose digits."""
        out = io.StringIO()
        for part in self._parts():
            needed = Console(width=100_000).measure(part).maximum if isinstance(part, Table) else 0
            fits = width if isinstance(part, Table) and not part.show_header else max(width, needed)
            console = Console(file=out, width=fits, force_terminal=colour, force_jupyter=False)
            console.print(part)
        return "\n".join(line.rstrip() for line in out.getvalue().splitlines())

    def __repr__(self) -> str:
        return self.render(shutil.get_terminal_size((100, 24)).columns)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        facts = "".join(row("td", [label, text]) for label, text in self._shown_facts())
        parts = [f"<h4>{html.escape(self.title)}</h4><table>{facts}</table>"]
        for title, table in ((section.title, section.shown) for section in self.sections):
            body = "".join(row("td", cells) for cells in _cells(table))
            caption = f"<caption>{html.escape(title)}</caption>"
            parts.append(f"<table>{caption}{row('th', table.columns)}{body}</table>")
        return "".join(parts + [f"<p>Note: {html.escape(note)}</p>" for note in self.notes])

    def _shown_facts(self) -> list[tuple[str, str]]:
        return [
            (label, format_value(v, 7)) for _, label, v in self.facts if label and v is not None
        ]

    def _parts(self) -> Iterator[RenderableType]:
        yield Text(printable(self.title), style="bold")
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="dim", no_wrap=True)
        facts.add_column(overflow="fold")
        for label, text in self._shown_facts():
            facts.add_row(Text(printable(label)), Text(text))
        yield facts
        for title, frame in ((section.title, section.shown) for section in self.sections):
            yield Text("\n" + printable(title), style="bold")
            table = Table(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
            )
            for name, dtype in frame.schema.items():
                table.add_column(
                    Text(printable(name)), justify="right" if dtype.is_numeric() else "left"
                )
            for cells in _cells(frame):
                table.add_row(*map(Text, cells))
            yield table
        for number, note in enumerate(self.notes):
            yield Text(("" if number else "\n") + "Note: " + printable(note))


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def format_value(value: Any, digits: int = 4) -> str:
    """A number to `digits` significant digits, a count in full, or anything else as text."""
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "no"}[value]
    if isinstance(value, list):
        return ", ".join(format_value(item, digits) for item in value)
    if not isinstance(value, int | float):
        return printable(str(value))
    if math.isnan(value):
        return "undefined"
    if isinstance(value, int) or (abs(value) < 1e12 and value.is_integer()):
        return f"{int(value):,}"
    return (
        f"{value:,.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:#,.{digits}g}".rstrip(".")
    )


def json_ready(value: Any) -> Any:
    """Replace NaN and infinity, which JSON lacks, with None."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cells(table: pl.DataFrame) -> list[list[str]]:
    def cell(name: str, value: Any) -> str:
        if name == "p_value" and value is not None and not math.isnan(value):
            return "<0.0001" if value < 1e-4 else f"{value:.4f}"
        return f"{value:.2f}" if name == "z" and isinstance(value, float) else format_value(value)

    rows = [list(map(cell, table.columns, row)) for row in table.head(_MOST_ROWS).iter_rows()]
    if len(table) > _MOST_ROWS:
        rows.append([f"and {len(table) - _MOST_ROWS:,} more rows"] + [""] * (table.width - 1))
    return rows
