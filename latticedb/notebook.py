"""Results that show as tables in a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # pandas is slow to import, and a result need not be shown
    import pandas as pd


class ShownAsTable:
    """The base of results that have rows. Jupyter shows them by calling `_repr_html_`."""

    def table_rows(self) -> Sequence[dict[str, Any]]:
        """A dictionary for each row, from column name to value."""
        raise NotImplementedError

    def table_notes(self) -> Sequence[str]:
        """Lines that are shown below the table."""
        return ()

    def to_frame(self) -> pd.DataFrame:
        """The rows that a notebook shows, as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.table_rows())

    def _repr_html_(self) -> str:
        import pandas as pd

        # A long table shows its ends, as a DataFrame does, but no cell is cut short.
        with pd.option_context("display.max_colwidth", None):
            table = self.to_frame().to_html(
                index=False, na_rep="", max_rows=pd.get_option("display.max_rows"), escape=True
            )
        notes = "\n".join(map(escape, self.table_notes()))
        below = f"<pre>{notes}</pre>" if notes else ""
        # Without these classes, Jupyter typesets whatever stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{below}</div>'
