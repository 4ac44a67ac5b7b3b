"""Users' read-only Cypher, with the same answers on either store."""
