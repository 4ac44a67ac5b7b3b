"""Named lattices and classifiers in a store.

Each job has a module that defines its methods of `Database`. They are written as functions whose
first parameter is `self`, and connection.py binds them to the class. All these modules load with
`connect`, so they import what is heavy (pandas, scikit-learn, OpenCV) where they use it. That
includes their helpers batches.py, contexts.py and examples.py.

In the store, a lattice has four parts. Its head is one row with its sizes and its revision number.
Its content is its objects, attributes and recipe. Its concepts are computed from the content. Its
notes are JSON values by key, such as reviews and experts' answers.

A nested function called `attempt` may run more than once: it is repeated whenever another client
changes the lattice under it (see client.py).
"""

from latticedb.database.connection import Database, connect

__all__ = ["Database", "connect"]
