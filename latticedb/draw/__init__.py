"""From concepts and edges to a picture."""
