"""Finding a drawing's symbols with no example: a symbol is a figure that repeats.

For each sheet, `survey` runs these steps:

1. `parts` tidies a vector sheet's strokes, and `tracing` makes strokes of a picture's ink.
2. `lettering` sets writing aside.
3. `mining` finds the repeated figures as concepts, and `joining` mends those found in halves.
4. `figures` trims their leads, drops what is no symbol, and ranks the rest.

Then `classes` groups the figures of all sheets by their `descriptors`, and splits each group into
variants. `naming` matches them with a legend, `search` cuts and counts them, and `pictures` shows
them.

A *figure* is a set of strokes that recurs, and a *copy* is one place where it is drawn. A *lead* is
a straight stroke that connects a symbol to a wire. *Plotted* strokes come from a vector file, and
*traced* ones from pixels. A stroke's *pen* is its colour, width and fill. The *size* of a stroke or
a figure is the longer side of its box.

Lengths are in pixels of the sheet, which for a PDF is drawn at 300 dpi. Thresholds that give no
other reason were chosen by trial.
"""
