"""`demarcate show`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from demarcate.cli import options, terminal


def show(
    model: options.Model,
    data: Annotated[
        Path | None,
        Option(metavar="FILE", help="The training rows, for inference that needs them."),
    ] = None,
    json: options.Json = False,
    tables: options.Tables = None,
    interval: options.Interval = None,
    level: options.Level = None,
    robust: options.Robust = False,
    cluster: options.Cluster = None,
    coding: options.Coding = None,
    between: options.Between = None,
    per: options.Per = None,
    against: options.Against = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Describe a saved model."""
    with terminal.running() as noted, terminal.working("Summarising"):
        from demarcate.cli.inference import Request
        from demarcate.data.files import read_table
        from demarcate.models.registry import load

        fitted = load(model)
        request = Request(tables, interval, level, robust, cluster, coding, between, per, against)
        request.check(fitted.method)
        table = None
        if data:
            table = read_table(data, separator=separator, decimal=decimal, encoding=encoding)
        summary = request.summarise(fitted, table)
    if json:
        terminal.print_json(summary.to_dict())
    else:
        terminal.print_summary(summary, noted)
