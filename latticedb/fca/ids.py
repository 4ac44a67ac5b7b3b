"""Concept ids, which depend on the names of a concept's attributes and on nothing else.

An id is the sum of the names' 128-bit digests, so the order of the attributes does not matter and a
whole lattice's ids take a few array operations. Users keep ids in their own data, so this
definition must never change.
"""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from latticedb.fca.crosses import Crosses

_HALF = np.dtype("<u8")
_DIGEST_BYTES = 16
_START = np.frombuffer(blake2b(b"", digest_size=_DIGEST_BYTES, person=b"concept").digest(), _HALF)
"""The sum starts here, so that the empty intent has an id like any other."""


def name_digests(names: Sequence[str]) -> NDArray[np.uint64]:
    """The digest of each name, as a row of two halves."""
    encoded = (name.encode(errors="surrogatepass") for name in names)
    digests = b"".join(blake2b(name, digest_size=_DIGEST_BYTES).digest() for name in encoded)
    return np.frombuffer(digests, _HALF).reshape(len(names), 2)


def summed_ids(intents: Crosses, digests: NDArray[np.uint64]) -> list[str]:
    """32 hexadecimal digits for each intent. Each half is summed by itself, modulo 2⁶⁴."""
    # An intent's sum is the difference of two prefix sums over the members of all intents.
    running = np.zeros((len(intents.members) + 1, 2), np.uint64)
    np.cumsum(digests.take(intents.members, axis=0), axis=0, out=running[1:])
    sums = running[intents.offsets[1:]] - running[intents.offsets[:-1]] + _START
    return sums.astype(_HALF).tobytes().hex(" ", _DIGEST_BYTES).split()
