"""Logistic regression: the estimator, and one module for each kind of inference."""

from demarcate.models.logistic.estimator import Logistic

__all__ = ["Logistic"]
