"""The configured backends, and which of them to try next."""
