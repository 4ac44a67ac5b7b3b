"""Reading and writing users' files. These are the places to start:

- `tables` reads any table as text cells. `table_files` has the formats and finds the header,
  `values` infers each column's type, and `columns` finds the class and id columns.
- `sources` reads a table or a folder of images as `samples` for a classifier.
- `contexts` reads and writes formal contexts. `context_files` has their own formats, and `shapes`
  reads a context from a table.
- `images` reads images and pages as pixels, through `raster`, `svg` and `pdf_reading`.
- `outputs` decides what may be written over, and `limits` how large an input may be.
"""
