"""Image processing that the stages of spotting share. Nothing here knows of classes or scores.

- `ink` binarises a sheet, and `colours` measures the amount and the colour of its ink.
- `text` tells text from graphics.
- `edges` finds oriented edges, and `anchors` the parts of a drawing that fix a pose.
- `patches` resamples and filters the small images that are compared.
"""
