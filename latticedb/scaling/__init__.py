"""From columns of values to attributes."""
