"""A check that the tests of diagrams and of keys share."""

from itertools import combinations

import numpy as np

from latticedb.draw.labels import LINE_HEIGHT, PICTURE_SIZE, RADIUS


def assert_nothing_overlaps_or_leaves_the_page(scene):
    """Each text, node and picture has a frame of (left, top, right, bottom)."""
    frames = [(t.left, t.y, t.left + t.width, t.y + LINE_HEIGHT) for t in scene.texts]
    frames += [(n.x - RADIUS, n.y - RADIUS, n.x + RADIUS, n.y + RADIUS) for n in scene.nodes]
    frames += [
        (x - PICTURE_SIZE / 2, y, x + PICTURE_SIZE / 2, y + PICTURE_SIZE)
        for _, x, y in scene.pictures
    ]
    for one, other in combinations(frames, 2):
        overlap = np.minimum(one, other)[2:] - np.maximum(one, other)[:2]
        assert overlap.min() < 0.01
    assert np.min(frames) > 0
    assert (np.max(frames, axis=0)[2:] < (scene.width, scene.height)).all()
