"""Adding examples to a classifier's content, without a store."""

from latticedb.classify.training import Change


def extend(content, samples):
    """The content with the samples added, and whether that took a refit."""
    return Change(samples).apply(content, (), samples.names)
