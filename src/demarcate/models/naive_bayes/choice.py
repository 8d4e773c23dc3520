"""Which density each column gets."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np

from demarcate.data.features import Features
from demarcate.errors import DemarcateError, listing, not_found

Density = Literal["gaussian", "kernel", "histogram", "categorical", "bernoulli", "multinomial"]
DENSITIES: tuple[Density, ...] = get_args(Density)
SPARSE_DENSITIES = ("bernoulli", "multinomial")


def check_densities(densities: Any) -> None:
    for name in densities.values() if isinstance(densities, Mapping) else [densities]:
        if not isinstance(name, str) or name not in ("auto", *DENSITIES):
            raise DemarcateError(
                f"densities must be 'auto' or one of {listing(DENSITIES)}, or map columns to "
                f"those; not {name!r}."
            )


def by_column(densities: Mapping[Any, str]) -> dict[str, str]:
    """A column of a bare array may be given by its position."""
    return {key if isinstance(key, str) else f"x{key}": name for key, name in densities.items()}


def sparse_density(densities: Any, matrix: Any) -> Density | None:
    """The density under which a sparse matrix stays sparse, if there is one."""
    if densities != "auto":
        return densities if densities in SPARSE_DENSITIES else None
    values = matrix.tocsr().data
    if ((values == 0) | (values == 1)).all():
        return "bernoulli"
    return "multinomial" if (values >= 0).all() and (values % 1 == 0).all() else None


def choose(densities: Any, features: Features) -> list[Density]:
    """One name holds for the numeric columns, except that flags stay Bernoulli unless counted."""
    general = "gaussian" if isinstance(densities, Mapping) or densities == "auto" else densities
    for_flags = "multinomial" if general == "multinomial" else "bernoulli"
    chosen: list[Any] = np.where(features.numeric("two_valued"), for_flags, general).tolist()
    chosen += ["categorical"] * len(features.categories)
    places = {name: place for place, name in enumerate(features.names)}
    for name, density in by_column(densities).items() if isinstance(densities, Mapping) else ():
        if name not in places:
            raise not_found("predictor", name, features.names)
        if density == "bernoulli" and places[name] >= features.n_numbers:
            continue  # for two levels, that is what a category has already
        if density != "auto" and (density == "categorical") != (places[name] >= features.n_numbers):
            raise DemarcateError(f"{name!r} is not of a type that can have a {density} density.")
        chosen[places[name]] = chosen[places[name]] if density == "auto" else density
    if "categorical" in chosen[: features.n_numbers]:
        raise DemarcateError("A derived column cannot have a categorical density.")
    return chosen
