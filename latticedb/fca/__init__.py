"""Formal Concept Analysis in memory, with no input or output."""
