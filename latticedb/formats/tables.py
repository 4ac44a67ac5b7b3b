"""Tables of text cells."""

from pathlib import Path

import pandas as pd


def read_table(path: Path | str) -> pd.DataFrame:
    return pd.read_csv(path, dtype="str", keep_default_na=False, na_values=["", "?"])


def column_key(name: object) -> str:
    """What two spellings of one header have in common."""
    return " ".join(str(name).casefold().split())
