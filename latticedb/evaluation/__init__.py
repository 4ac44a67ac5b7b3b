"""Folds, baselines and scores."""
