"""Pictures of pages in, lines out. `recognition`, `models` and `boxes` need the extra.

`recognition` finds and reads strips of text, `legibility` judges each reading, `columns` puts the
strips in order, and `pages` takes a file's pages through these and names those left out.
"""
