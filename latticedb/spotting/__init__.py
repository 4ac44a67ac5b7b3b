"""Finding symbols on whole drawings."""
