"""Pictures of pages in, lines out. Only `recognition` and its `models` need the `ocr` extra.

`recognition` finds and reads strips of text, `legibility` judges each reading, `columns` puts the
strips in order, and `pages` takes a file's pages through these and names those left out.
"""
