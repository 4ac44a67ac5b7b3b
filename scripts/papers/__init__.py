"""The experiments of rerun_papers.py. Each takes DATA, or None, and returns one table."""
