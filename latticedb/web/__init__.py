"""The explorer: a thin HTTP layer over the Python API."""
