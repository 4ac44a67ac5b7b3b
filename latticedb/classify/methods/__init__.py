"""The ways to steer down a lattice: one module for each `--method`."""
