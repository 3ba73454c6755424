"""The tutor page: static files that call the local API, and the rendering of its text."""
