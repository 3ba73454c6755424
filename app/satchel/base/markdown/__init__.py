"""Markdown as models write it, read alike for the page and for the terminal."""
