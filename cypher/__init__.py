"""Every Cypher statement that LatticeDB runs or offers, as package data."""
