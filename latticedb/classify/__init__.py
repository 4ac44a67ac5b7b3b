"""Classifying feature vectors by navigating a lattice."""
