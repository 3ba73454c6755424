"""Copies of a recurrent model's state, which are its only way back to an earlier token."""

import ctypes

from satchel_models.llama.library import library

KEPT_BOUNDARIES = 2  # a draft's turn may never be asked, so the one before it stays too


class Checkpoints:
    """One at each recent turn's boundary, and one before the latest batch, which may be cut short.

    They leave out a hybrid model's attention layers, which can be cut back like any other's.
    """

    def __init__(self, context: object) -> None:
        self._llama = library()
        self._context = context
        self._flags = self._llama.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
        self._states: dict[int, ctypes.Array[ctypes.c_uint8]] = {}
        self._boundaries: list[int] = []

    def latest(self, limit: int) -> int:
        """The furthest place that it can go back to within `limit` tokens. Any thread may ask."""
        return max((place for place in list(self._states) if place <= limit), default=0)

    def take(self, place: int, *, is_boundary: bool) -> None:
        if is_boundary and place not in self._boundaries:
            self._boundaries = [*self._boundaries, place][-KEPT_BOUNDARIES:]
        wanted = [*self._boundaries, place]
        self._states = {at: state for at, state in self._states.items() if at in wanted}
        if place and place not in self._states:
            size = self._llama.llama_state_seq_get_size_ext(self._context, 0, self._flags)
            state = (ctypes.c_uint8 * size)()
            if self._llama.llama_state_seq_get_data_ext(self._context, state, size, 0, self._flags):
                self._states[place] = state

    def go_back(self, limit: int) -> int:
        """Restore the `latest`, and drop those after it. Returns its place, or 0."""
        place = self.latest(limit)
        self.drop_after(place)
        state = self._states.get(place)
        restore = self._llama.llama_state_seq_set_data_ext
        return place if state and restore(self._context, state, len(state), 0, self._flags) else 0

    def drop_after(self, place: int) -> None:
        self._states = {at: state for at, state in self._states.items() if at <= place}
        self._boundaries = [at for at in self._boundaries if at <= place]
