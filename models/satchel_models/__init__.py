"""Model backends, token counting and model files. Knows no database."""
