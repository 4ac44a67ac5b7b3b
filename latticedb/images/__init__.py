"""From the pixels of one symbol to the features that a lattice is built on."""
