"""The second stage of spotting: searches that propose where a symbol may lie.

- `stroke_search` matches a vector drawing's strokes.
- `edge_search` matches the edges of a clean rendering, at a known size. It also tests the poses
  that `resizing` reads from the strokes, for copies that are larger, smaller or stretched.
- `pixel_search` matches any image at any size, over a `pyramid`. Its `cascade` rejects poses early.
- `freehand` segments and classifies a sketch.

`fitting` refines the poses of the searches of edges and pixels, and `crowding` refuses a sheet that
has too many. The searches aim to miss nothing, and leave it to the score to reject wrong places.
"""
