"""Concept lattices in a graph database, and classifiers that navigate them."""
