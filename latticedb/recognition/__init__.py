"""From rows and images to a lattice's content, and from queries to answers."""
