"""Reading a drawing's legend: a table in which each row shows a symbol and names it.

The modules are the stages, in order:

1. `view` crops the legend from its sheet and turns it upright.
2. `pieces` segments it into ruled lines and *pieces*. A piece is a line of text or a *graphic*,
   which is any connected ink that is not text. A symbol is one or more pieces.
3. `table` finds the columns and rows, and pairs each symbol with its name as an *entry*.
4. `reading` chooses the orientation and reads the names.
5. `examples` cuts the symbols out.

Most distances are measured in *letter heights*, so that nothing depends on the resolution. Their
thresholds were chosen by trial.
"""

from latticedb.spotting.legends.examples import legend_examples
from latticedb.spotting.legends.reading import LegendRow, locate_legend, read_legend

__all__ = ["LegendRow", "legend_examples", "locate_legend", "read_legend"]
