"""Reading PDF pages with PDFium: their pixels, their text and their strokes."""
