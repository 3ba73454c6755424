"""A reader for each format, and what several share. Their libraries are slow to import."""
