"""Stored or generated text, made fit for a terminal or a viewer."""

import re

# Control characters could drive the terminal; overrides of direction could disguise text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def without_controls(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)
