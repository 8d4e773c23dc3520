"""The logistic tables that `fit` and `show` print on request."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from demarcate.cli.options import TABLES, class_pair, named_numbers
from demarcate.display import Section, Summary
from demarcate.errors import DemarcateError, not_found
from demarcate.models.base import Classifier
from demarcate.models.logistic import Logistic

_MOST_INFLUENTIAL = 10
_PATH_STEPS = 20
_FROM_THE_MODEL_ALONE = {"odds", "vif"}


@dataclass(frozen=True)
class Request:
    tables: list[str] | None
    interval: str | None
    level: float | None
    robust: bool
    cluster: str | None
    coding: str | None
    between: str | None
    per: list[str] | None
    against: str | None

    def check(self, method: str) -> None:
        """Refuse what cannot be served, before any long work."""
        for name in set(self.tables or ()) - set(TABLES):
            raise not_found("table", name, TABLES)
        given = [value for value in vars(self).values() if value is not None and value is not False]
        if given and method != Logistic.method:
            raise DemarcateError(f"The options for inference need a logistic model, not {method}.")

    @property
    def needs_rows(self) -> bool:
        tables = set(self.tables or ()) - _FROM_THE_MODEL_ALONE
        errors = self.robust or self.cluster or self.interval == "profile"
        return bool(tables or errors or self.against)

    def summarise(self, model: Classifier[Any], data: pl.DataFrame | None) -> Summary:
        """The model's summary with the requested tables. `data` holds its training rows."""
        if self.needs_rows:
            _needed(data)
        summary = model.summary()
        if isinstance(model, Logistic):
            options = self._coefficient_options(model) | {"data": data}
            summary.sections[-1] = model._coefficient_section(**options)
            names = dict.fromkeys((self.tables or []) + (["odds"] if self.per else []))
            summary.sections += [self._section(name, model, options) for name in names]
            if self.against:
                summary.sections.append(self._nested_test(model, _needed(data)))
        return summary

    def _coefficient_options(self, model: Logistic) -> dict[str, Any]:
        names = ("interval", "level", "robust", "cluster", "coding")
        options = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.between:
            options["between"] = class_pair(self.between, model._record.classes.names, "--between")
        return options

    def _section(self, name: str, model: Logistic, options: dict[str, Any]) -> Section:
        data, level = options["data"], options.get("level", 0.95)
        match name:
            case "odds":
                title = "Odds ratios"
                table = model.odds_ratios(
                    named_numbers(self.per, "--per", "balance=100"), **options
                )
            case "anova":
                title, table = "Likelihood-ratio test of each term", model.anova(data)
            case "confounding":
                title, table = (
                    "Crude and adjusted log odds ratios",
                    model.confounding(data, level=level),
                )
            case "effects":
                title = "Average marginal effects on the probability"
                table = model.marginal_effects(
                    data, level=level, robust=self.robust, cluster=self.cluster
                )
            case "vif":
                title, table = "Variance inflation", model.vif()
            case "influence":
                title = "The most influential rows"
                table = (
                    model.diagnostics(data)
                    .drop_nulls()
                    .sort("cooks_distance", descending=True)
                    .head(_MOST_INFLUENTIAL)
                )
            case _:
                title, table = "Lasso path", self._path(model, _needed(data))
        if "class" in table.columns and table["class"].n_unique() == 1:
            return Section(name, f"{title}, for {table['class'][0]}", table, ("class",))
        return Section(name, title, table)

    def _path(self, model: Logistic, data: pl.DataFrame) -> pl.DataFrame:
        record = model._record
        data = _offered(model, data)
        return model.path(data, record.target, record.weights_column, steps=_PATH_STEPS).table

    def _nested_test(self, model: Logistic, data: pl.DataFrame) -> Section:
        record = model._record
        other = Logistic(formula=self.against, missing=model.missing)
        test = model.likelihood_ratio_test(
            other.fit(_offered(model, data), record.target, record.weights_column), data
        )
        table = pl.DataFrame([{"against": self.against, **test._asdict()}])
        return Section("nested_test", "Likelihood-ratio test between nested models", table)


def _offered(model: Logistic, data: pl.DataFrame) -> pl.DataFrame:
    """The columns that training was given, so that another fit does not pick up row numbers."""
    record = model._record
    offered = {record.target, record.weights_column, *record.encoder.schema.inputs}
    return data[[name for name in data.columns if name in offered]]


def _needed(data: pl.DataFrame | None) -> pl.DataFrame:
    if data is None:
        raise DemarcateError(
            "This needs the training rows, which a saved model does not hold. Give their file with "
            "--data."
        )
    return data
