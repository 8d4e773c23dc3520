"""`demarcate fit`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from demarcate.cli import options, terminal
from demarcate.errors import DemarcateError, not_found

_WORDS = {"true": True, "false": False, "none": None}
_HAVE_OPTIONS = ("formula", "priors", "costs", "threshold", "positive")


def fit(
    data: options.Data,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The class column, unless the formula names it.")
    ] = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="logistic, lda, qda, rda, naive-bayes, kde, nearest-mean or least-squares.",
        ),
    ] = "logistic",
    formula: Annotated[
        str | None, Option(metavar="TEXT", help="Such as 'y ~ a + b'. By default, every column.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="A setting of the method, as in l2=0.01. Repeatable.",
        ),
    ] = None,
    weights: options.Weights = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Write the model to this file.")
    ] = None,
    json: options.Json = False,
    positive: options.Positive = None,
    priors: options.Priors = None,
    costs: options.Costs = None,
    threshold: options.Threshold = None,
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
    """Fit a classifier to a table, describe it, and optionally save it."""
    with terminal.running() as noted, terminal.working("Fitting"):
        from demarcate.cli.inference import Request
        from demarcate.cli.training import read_training
        from demarcate.data.column import as_categories, level_text
        from demarcate.data.files.reading import read_raw
        from demarcate.data.formula import formula_target
        from demarcate.data.table import Table
        from demarcate.models.registry import CLASSIFIERS

        if method not in CLASSIFIERS:
            raise not_found("method", method, list(CLASSIFIERS))
        if not (target := target or formula_target(formula or "")):
            raise DemarcateError("Name the class column with --target, or left of ~ in --formula.")
        request = Request(tables, interval, level, robust, cluster, coding, between, per, against)
        request.check(method)
        options.check_output(save, data)
        model = CLASSIFIERS[method](formula=formula)
        model.set_params(**_read_settings(settings or [], list(model.get_params())))
        raw = read_raw(data, separator, encoding)
        table, left_out, notes = read_training(
            raw, decimal, target, formula, against, weights, cluster
        )
        classes = [*map(level_text, as_categories(Table(table).vector(target, "y")).levels)]
        model.set_params(**options.decision_settings(classes, priors, costs, threshold, positive))
        model.fit(table.drop(left_out), target, weights)
        model._record.notes[:0] = notes
        summary = request.summarise(model, table)
        if save:
            model.save(save)
    if json:
        terminal.print_json(summary.to_dict())
    else:
        terminal.print_summary(summary, noted)
    if save:
        terminal.notice(f"Saved the model to {save}.")


def _read_settings(entries: list[str], names: list[str]) -> dict[str, Any]:
    known, found = [name for name in names if name not in _HAVE_OPTIONS], dict[str, Any]()
    for entry in entries:
        name, sign, text = entry.partition("=")
        if not sign:
            raise DemarcateError(f"Write --set as in --set {known[0]}=VALUE, not {entry!r}.")
        setting, _, column = name.partition(".")
        if setting == "densities" and setting in known and column:
            if not isinstance(found.setdefault(setting, {}), dict):
                raise DemarcateError("Set densities for all columns or by column, not both.")
            found[setting][column] = text
            continue
        if name not in known:
            raise not_found("setting", name, known)
        found[name] = text if name == "reference" else _setting(text)  # a class may be called 01
    return found


def _setting(text: str) -> Any:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return _WORDS.get(text.lower(), text)
