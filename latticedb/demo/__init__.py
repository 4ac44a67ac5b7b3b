"""Made-up symbols, sheets and tables, for the demo and the manual."""
