"""Names for the array types that cross module boundaries."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

Bitsets: TypeAlias = NDArray[np.uint64]
"""One set a row: member i is bit i % 64 of word i // 64."""

Grey: TypeAlias = NDArray[np.uint8]
"""An image, rows × columns, from 0 (black) to 255 (white)."""
