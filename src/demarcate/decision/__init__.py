"""Priors, costs and thresholds: from class scores to a decision, for every model."""
