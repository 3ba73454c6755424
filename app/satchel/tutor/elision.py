"""Closing up a streamed text where a piece of it is taken out."""

_CLINGING = ".,;:!?)*_"  # these follow a word with no space


class Elision:
    """White space waits for what follows it, so that a cut leaves none doubled or trailing."""

    def __init__(self) -> None:
        self._space = ""
        self._before_cut: str | None = None  # the space there, until more text is kept
        self._begun = False

    def keep(self, text: str) -> str:
        """What to show for either white space, or text with none at its start."""
        if not text.strip():
            self._space += text
            return ""
        space = self._space
        if self._before_cut is not None:
            clings = not space and self._before_cut == " " and text[0] in _CLINGING
            space = self._wider() if self._begun and not clings else ""
        self._space, self._before_cut, self._begun = "", None, True
        return space + text

    def cut(self) -> None:
        self._before_cut, self._space = self._wider(), ""

    def finish(self) -> str:
        space, self._space = self._space, ""
        return space if self._before_cut is None else ""

    def _wider(self) -> str:
        spaces = self._space, self._before_cut or ""
        return max(spaces, key=lambda space: (space.count("\n"), bool(space)))
