"""Naive Bayes: a density for each column within each class."""

from demarcate.models.naive_bayes.estimator import NaiveBayes

__all__ = ["NaiveBayes"]
