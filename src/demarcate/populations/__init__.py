"""Known populations: the Bayes classifier, and the true errors of any classifier."""

from demarcate.populations.population import Population

__all__ = ["Population"]
