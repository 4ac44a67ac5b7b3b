"""Named lattices and classifiers in a store."""
