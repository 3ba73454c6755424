"""The local HTTP API: the `Satchel` object, for applications in other languages."""
