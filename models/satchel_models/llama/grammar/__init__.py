"""Grammars over bytes that always know a short way to finish. They know nothing of models."""
