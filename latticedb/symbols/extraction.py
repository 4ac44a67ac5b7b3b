"""The shapes of many examples and of their copies, taken by joblib's workers.

Only shapes come back, a few kilobytes each; no cleaned image or copy outlives its task.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from latticedb.arrays import Grey, Ints
from latticedb.progress import Progress
from latticedb.symbols.examples import copies_of, cropped_example, sources_of
from latticedb.symbols.shapes import Shapes, Symmetry

T = TypeVar("T")


def in_parallel(
    work: Callable[..., T], tasks: Sequence[tuple[Any, ...]], stage: str, progress: Progress
) -> list[T]:
    """`work(*task)` for each task, in order, on the workers of `joblib.parallel_config`."""
    results = []
    for result in Parallel(return_as="generator")(delayed(work)(*task) for task in tasks):
        results.append(result)
        progress(stage, len(results), len(tasks))
    return results


def example_shapes(images: Sequence[Grey], signatures: Sequence[str], progress: Progress) -> Shapes:
    tasks = [(image, number, signatures) for number, image in enumerate(images, 1)]
    return Shapes.joined(in_parallel(_example_shape, tasks, "Taking signatures", progress))


def with_copies(
    shapes: Shapes,
    images: Sequence[Grey],
    counts: Ints,
    settings: tuple[Sequence[str], int, Symmetry],
    progress: Progress,
) -> tuple[Shapes, Ints]:
    """The examples' shapes and then their copies', and the example that each comes from.

    `settings` are the signatures, the seed and the symmetry.
    """
    tasks = [
        (images[at], at + 1, int(counts[at]), *settings) for at in np.flatnonzero(counts).tolist()
    ]
    copies = in_parallel(_copy_shapes, tasks, "Making copies", progress)
    return Shapes.joined([shapes, *copies]), sources_of(counts)


def _example_shape(image: Grey, number: int, signatures: Sequence[str]) -> Shapes:
    return Shapes.of(cropped_example(image, number), signatures)


def _copy_shapes(
    image: Grey, number: int, count: int, signatures: Sequence[str], seed: int, symmetry: Symmetry
) -> Shapes:
    copies = copies_of(cropped_example(image, number), count, seed, symmetry)
    return Shapes.joined([Shapes.of(copy, signatures) for copy in copies])
