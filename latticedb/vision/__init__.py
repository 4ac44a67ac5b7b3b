"""Cleaning and describing images, with no lattices."""
