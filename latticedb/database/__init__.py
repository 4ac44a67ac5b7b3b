"""Named lattices and classifiers in a store.

Each job has a module that defines its methods of `Database`; connection.py lists them. They all
load with `connect`, so they import what is heavy (pandas, scikit-learn, OpenCV) where they use it.
That includes their helpers batches.py, contexts.py and examples.py.
"""

from latticedb.database.connection import Database, connect

__all__ = ["Database", "connect"]
