"""Time one other library on one context. It runs in the peers' own environment.

    python scripts/time_peer.py PEER MATRIX.npy MIN_SUPPORT SECONDS

Prints the least CPU time and the number found. Past SECONDS of CPU it is killed.
Each peer gets its input ready in the form that it takes: only the building is timed.
"""

import signal
import sys
import time

import numpy as np


def pyfim(matrix, min_support):
    """Closed sets alone, without edges, by whichever of its miners is faster."""
    import fim

    rows = [np.flatnonzero(row).tolist() for row in matrix]
    options = {"target": "c", "supp": -max(1, min_support), "zmin": 0}
    return [lambda mine=mine: len(mine(rows, **options)) for mine in (fim.fpgrowth, fim.eclat)]


def concepts(matrix, min_support):
    from concepts import Context

    table = _named(matrix)
    return [lambda: len(Context(*table).lattice)]


def fcapy(matrix, min_support):
    from fcapy.context import FormalContext
    from fcapy.lattice import ConceptLattice

    rows = matrix.tolist()
    return [lambda: len(ConceptLattice.from_context(FormalContext(rows)).children_dict)]


def caspailleur(matrix, min_support):
    from bitarray import frozenbitarray
    from caspailleur.mine_equivalence_classes import list_intents_via_LCM
    from caspailleur.order import sort_intents_inclusion

    rows = [frozenbitarray(row) for row in matrix.tolist()]
    return [lambda: len(sort_intents_inclusion(list_intents_via_LCM(rows, min_support)))]


def caspailleur_basis(matrix, min_support):
    """The premises of the canonical basis, by the steps that its `mine_concepts` takes."""
    from bitarray import frozenbitarray
    from caspailleur import implication_bases as bases
    from caspailleur.mine_equivalence_classes import list_intents_via_LCM, list_keys

    def premises():
        intents = list_intents_via_LCM(rows, min_support)
        proper = dict(bases.iter_proper_premises_via_keys(intents, list_keys(intents)))
        return len(bases.list_pseudo_intents_via_keys(proper.items(), intents))

    rows = [frozenbitarray(row) for row in matrix.tolist()]
    return [premises]


def fca_algorithms(matrix, min_support):
    from fca.api_models import Context

    table = _named(matrix)
    return [lambda: len(Context(*table).get_lattice().hasse)]


def _named(matrix):
    objects, attributes = matrix.shape
    return [f"g{n}" for n in range(objects)], [f"m{n}" for n in range(attributes)], matrix.tolist()


if __name__ == "__main__":
    peer, path, min_support, seconds = sys.argv[1:]
    builds, best, spent = globals()[peer.replace("-", "_")], float("inf"), 0.0
    builds(np.eye(3, dtype=bool), 0)[0]()  # whatever it imports late is not timed
    for build in 5 * builds(np.load(path), int(min_support)):
        signal.setitimer(signal.ITIMER_PROF, float(seconds))
        started = time.thread_time()  # under a timer, the process's clock moves in 4 ms ticks
        count = build()
        best = min(best, took := time.thread_time() - started)
        spent += took
        if peer != "pyfim" and spent > 1:
            break
    print(best, count)
