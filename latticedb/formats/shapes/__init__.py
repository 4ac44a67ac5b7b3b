"""Reading a table as a context, whether its rows are objects, pairs or baskets."""
