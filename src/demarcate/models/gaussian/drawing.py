"""Rows from a normal class, with categories and flags that come out as real levels."""

import numpy as np

from demarcate.arrays import Floats
from demarcate.data.decoding import discrete_groups
from demarcate.data.encoder import Encoder
from demarcate.models.gaussian.state import GaussianState


def draw_rows(
    state: GaussianState, encoder: Encoder, k: int, count: int, random: np.random.Generator
) -> Floats:
    """Discrete columns follow the class's frequencies, and the others are normal given them."""
    mean, own = state.means[k], min(k, len(state.shape) - 1)
    rows: Floats = mean + state.shape.draw(own, count, random)
    if not (groups := discrete_groups(encoder)):
        return rows
    levels = []
    for columns, (off, on) in groups:
        shares = np.clip((mean[columns] - off) / (on - off), 0, 1)
        chosen = np.searchsorted(np.cumsum(shares), random.random(count), side="right")
        levels.append(np.where(chosen[:, None] == np.arange(len(columns)), on, off))
    discrete, drawn = np.concatenate([columns for columns, _ in groups]), np.hstack(levels)
    picks = (discrete[:, None] == np.arange(len(mean))).astype(np.float64)
    covariances = state.shape.multiply(own, picks)
    slopes = np.linalg.pinv(covariances[:, discrete], 1e-11, hermitian=True) @ covariances
    rows += (drawn - rows[:, discrete]) @ slopes
    rows[:, discrete] = drawn
    return rows
