"""Where lattices are kept: one protocol, two back ends, and the lattice that grows in them."""
