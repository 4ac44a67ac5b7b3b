"""Kernels give the same results as Python and as machine code, and change over when that pays."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latticedb
from latticedb import Context, Lattice, compiled, connect
from latticedb.classify.model import TrainingSet
from latticedb.classify.neighbours import distances
from latticedb.draw.flaws import LayoutGraph, cost, mended
from tests.formats.test_pdf import pdf
from tests.formats.test_pdf_strokes import CIRCLE, strokes_of


def tiered_kernels():
    """The full name of every function in the package that is decorated with `tiered`."""
    root = Path(latticedb.__file__).parent
    return {
        ".".join([*path.relative_to(root.parent).with_suffix("").parts, node.name])
        for path in root.rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if any(
            ast.unparse(one).startswith("tiered(") for one in getattr(node, "decorator_list", [])
        )
    }


def lattices(db):
    random = np.random.default_rng(0)
    for shape, density in [((70, 7), 0.5), ((7, 70), 0.4)]:  # each spans two words
        context = Context(random.random(shape) < density)
        db.build("context", context, replace=True)
        yield db.concepts("context", sort="stability", extents=True)
        yield db.closure("context", context.attributes[:2])
        yield db.implications("context"), db.rules("context")
        lattice = Lattice(context)
        yield lattice.successors(lattice.top), lattice.predecessors(lattice.bottom)
        yield [(one.id, one.support) for one in Lattice(context, 2)]


def classifiers(db):
    random = np.random.default_rng(0)
    features = random.normal(size=(70, 3)).round(1)
    features[:, 2] = random.integers(3, size=70)
    classes = (features[:, 0] + random.normal(0, 0.4, 70) > 0) + (features[:, 2] == 0).astype(int)
    features[random.random(features.shape) < 0.1] = np.nan
    table = pd.DataFrame(features, columns=[*"abc"]).assign(label=classes)
    for method in ("navigala", "frequent"):
        db.train(method, table[:25], label="label", categorical="c", method=method)
        yield db.classify(method, table[25:29], explain=True, probabilities=True, top=3)
    training = TrainingSet(features, classes, 3, np.array([False, False, True]))
    yield [distances(training, row).tolist() for row in random.normal(size=(200, 3))]


def layouts(_):
    edges = np.array([(0, 1), (0, 2), (0, 3), (1, 4), (2, 4), (2, 5), (3, 5), (4, 6), (5, 6)])
    graph = LayoutGraph(edges, *np.full((4, 7), 12.0))
    x, y = np.array([[0, 30, 0, 10, -40, 20, 0], [0, 40, 50, 90, 120, 130, 200]], float)
    yield cost(graph, x, y, np.ones(7, bool)), mended(graph, np.column_stack([x, y])).tolist()


def strokes(_):
    yield strokes_of(pdf(CIRCLE)).points.tolist()


def results(store):
    with connect(store, notify=lambda _: None) as db:
        return [result for work in (lattices, classifiers, layouts, strokes) for result in work(db)]


def test_every_tiered_kernel_gives_the_same_in_both_tiers(tmp_path, monkeypatch, plainly):
    expected = results(tmp_path / "compiled.db")
    reached = set()
    run = compiled._in_python

    def noting(function, arguments):
        reached.add(f"{function.__module__}.{function.__name__}")
        return run(function, arguments)

    plainly()
    monkeypatch.setattr(compiled, "_in_python", noting)
    assert results(tmp_path / "plain.db") == expected
    assert tiered_kernels() - reached == set(), "Give these kernels some work above."


PROGRAM = """
import json, sys, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from latticedb import compiled

@compiled.instruction(lambda _, __: (sys.modules["numba"].boolean(__), emit))
def is_machine_code(_):
    return False

def emit(context, *_):
    return context.get_constant(sys.modules["numba"].boolean, True)

@compiled.tiered(steps=lambda steps: steps, compile_seconds=4)
def work(unused, steps):
    return is_machine_code(steps)

said, tiers = [], []
with compiled.announcing(said.append), ThreadPoolExecutor(4) as threads:
    for seconds in json.loads(sys.argv[1]):
        # The first call takes just as long as its steps foretell.
        ticks = iter([0.0])
        time.thread_time = lambda: next(ticks, seconds)
        first = work(0, seconds * 2e6)
        others = list(threads.map(work, range(8), [0.0] * 8))
        assert others == [first] * 8
        plain = "plain, with Numba" if "numba" in sys.modules else "plain"
        tiers.append("compiled" if first else plain)
print(json.dumps([tiers, len(said)]))
"""


def test_a_kernel_is_loaded_and_compiled_only_when_its_work_repays_that(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)

    def run(*calls):
        """Make calls of these lengths in seconds. Returns their tiers and the count of notices."""
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, program, json.dumps(calls)]
        return json.loads(subprocess.check_output(command, env=env))

    assert run(0.1, 0.7) == [["plain", "plain"], 0]
    # With the 0.8 s of the run before, the second call reaches half of the cost of compiling.
    assert run(0.7, 0.7, 0) == [["plain", "compiled", "compiled"], 1]
    assert run(0.1, 0.1) == [["plain", "compiled"], 0]


def test_a_cost_formula_must_name_arguments_of_its_kernel():
    with pytest.raises(ValueError):
        compiled.tiered(steps=lambda columns: len(columns))(lambda rows: rows)


UPGRADED_STEP = """
from latticedb import compiled
from limits import OFFSET

@compiled.inlined
def step(value):
    return {factor} * value + OFFSET
"""
UPGRADED_KERNEL = """
from latticedb import compiled
from steps import step

@compiled.kernel
def work(value):
    return step(value)

said = []
with compiled.announcing(said.append):
    print(work(1), "compiled" if said else "cached")
"""


def test_machine_code_is_renewed_when_anything_that_it_was_made_from_changes(tmp_path):
    (tmp_path / "program.py").write_text(UPGRADED_KERNEL)

    def run(factor, offset):
        (tmp_path / "steps.py").write_text(UPGRADED_STEP.format(factor=factor))
        (tmp_path / "limits.py").write_text(f"OFFSET = {offset}")
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "program.py"]
        return subprocess.check_output(command, env=env, text=True).strip()

    assert run(factor=2, offset=0) == "2 compiled"
    assert run(factor=2, offset=0) == "2 cached"
    assert run(factor=3, offset=0) == "3 compiled"
    assert run(factor=3, offset=10) == "13 compiled"


ALLOCATING_KERNELS = """
import sys
import numpy as np
from latticedb import compiled

@compiled.kernel
def first(size):
    return np.arange(size)

@compiled.kernel
def second(values):
    return np.cumsum(values)

values = first(4)
print(values, "numba.np.arraymath" in sys.modules)
if sys.argv[1:]:
    print(second(values))
"""


def test_cached_machine_code_loads_without_the_compiler_which_still_works_afterwards(tmp_path):
    (program := tmp_path / "program.py").write_text(ALLOCATING_KERNELS)

    def run(*arguments):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, program, *arguments]
        return subprocess.check_output(command, env=env, text=True).splitlines()

    assert run() == ["[0 1 2 3] True"]
    assert run("both") == ["[0 1 2 3] False", "[0 1 3 6]"]
