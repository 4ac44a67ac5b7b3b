"""Where lattices are kept: one protocol, two back ends."""
