"""Symbol spotting: finding and counting symbols on whole drawings, by template matching.

The pipeline
------------

`spotter.Spotter.spot` takes one sheet through four stages. Start reading there.

1. Prepare (`templates`). A few stored examples of each class become templates.
2. Propose (`proposing`). Searches lay the templates on the sheet: on its vector strokes, on the
   edges of its rendering, or on any pixels. A sketch is cut into pieces and classified instead.
   `template_matching` decides which searches run, and `scale_vote` at what scale.
3. Score (`scoring`). Each proposal is compared with its example, with other classes and with the
   sheet's best matches. One logistic regression turns those measurements into log odds.
4. Select (`scoring.non_maximum_suppression`). Each piece of ink goes to its best candidate.

`raster` holds the image processing that the stages share. The other modules surround the pipeline.

- Input: `sheets` reads drawings, and `box_tables` a user's boxes. `cutting` cuts `examples` along
  them, `trial` checks a new example, and `identity` says which examples are the same.
- Output: `runs` spots a set of files. `tags` and `areas` give each hit its text and its area.
  `reports`, `markup` and `totals_panel` deliver the hits, and `evaluation` measures them.
- Without examples: `legends` reads a drawing's legend, and `discovery` finds what repeats.

The words
---------

What is searched:

- A *sheet* is one page of a drawing. A `Sheet` says where it is stored, a `Page` is its contents
  once it has been opened, and a `Rendering` is its pixels with their statistics.
- A *legend* is always the table of symbols that is printed on a drawing.
- A *stroke* is one line of a drawing. The *pen width* is its thickness in pixels. The *half width*,
  (pen width + 1) / 2, is the distance from its centre line to the pixels of paper beside it.
- A *tone* is an amount of ink, from 0 to 1 (normalised intensity). A *tint* is the ink's colour
  without its amount (chromaticity). A *mark* is a connected component of ink.

What is sought:

- An *example* is a stored image of a symbol. A *cut* example was boxed on a sheet, so its size is
  known. A *loose* one came from an image file, and is sought at any size.
- A *template* is an example that has been prepared for searching, and the *bank* is all of them.
- A symbol's *writing* is the letters inside it, and its *body* is the rest. Its *leads* are the
  stubs of wire or wall that ran out of the box in which it was cut.
- A *probe* is an edge point that was sampled from a template, with the edge's normal.
- An *anchor* is a part of a shape that fixes a position, a size and a direction (a local affine
  frame), such as an enclosed region or a straight side.

What is found:

- A *pose* is a 2 × 3 affine map that lays a template on a sheet. The eight *axis-aligned* poses are
  the quarter turns and their mirror images. A symbol's *size* is the diameter of its enclosing
  circle in pixels, and its *scale* is that size over its example's.
- A *place* is where a pose puts a template, and a *patch* is the small image of a place.
- One detection has four names as it passes through the stages. A *proposal* is a template with a
  pose. It becomes a *comparison* once it is measured, a *candidate* once it is scored, and a *hit*
  if it survives non-maximum suppression.
- A *copy* is a true instance of an example's symbol on a sheet.
- A *rival* is a candidate of another class at the same place. A *sure* candidate scores so highly
  that it is used to estimate the sheet's scale and quality.
"""
