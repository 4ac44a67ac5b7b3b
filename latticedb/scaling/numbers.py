"""Numbers as users write and read them."""

import numpy as np
import pandas as pd

from latticedb.arrays import Floats


def parse_numbers(cells: pd.Series) -> Floats:
    """The cells' values: NaN for a gap, and for anything but a finite number."""
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def format_number(value: float) -> str:
    """The shortest text that reads back as this value, so different cuts get different names."""
    return repr(float(value) + 0.0).removesuffix(".0")
