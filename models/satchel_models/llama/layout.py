"""Converts a KV snapshot between the layouts of flash attention and plain attention.

They differ in one thing: flash attention keeps values token by token, plain attention channel
by channel. The snapshot's format is llama.cpp's private affair, so every field is checked.
"""

import struct

from satchel_models.llama.saved import KvSnapshot

_OPENING = struct.Struct("=8xII")  # (magic, sequence), streams, cells
_CELL_BYTES = 12  # position, number of sequences, sequence
_LAYOUT = struct.Struct("=IIQ")  # values are by channel, layers, zero
_BY_TOKEN = struct.Struct("=IQ")  # type, bytes for each token
_BY_CHANNEL = struct.Struct("=III")  # type, bytes for each number, channels
_F16, _F16_BYTES = 1, 2


def transpose_values(snapshot: KvSnapshot) -> bool:
    """Change to the other layout, in place. False for an unknown format: discard the snapshot."""
    try:
        _transpose(snapshot.state, len(snapshot.tokens))
    except (ValueError, struct.error):
        return False
    return True


def transposes_to(snapshot: KvSnapshot, expected: KvSnapshot) -> bool:
    """Whether a change of layout gives what the other kind of attention made of the same tokens."""
    import numpy as np  # slow to import, and most first tokens can do without it

    if not transpose_values(snapshot) or len(snapshot.state) != len(expected.state):
        return False
    ours, theirs = (np.frombuffer(s.state, np.float16).astype("f") for s in (snapshot, expected))
    # The two kinds round differently. Misplaced values would spoil nearly half of the numbers.
    return bool(np.isclose(ours, theirs, rtol=0.1, atol=0.1, equal_nan=True).mean() > 0.9)


def _transpose(state: memoryview, tokens: int) -> None:
    import numpy as np

    at = _OPENING.size + tokens * _CELL_BYTES
    by_channel, layers, zero = _LAYOUT.unpack_from(state, at)
    _expect(_OPENING.unpack_from(state) == (1, tokens) and by_channel in (0, 1) and zero == 0)
    _LAYOUT.pack_into(state, at, not by_channel, layers, zero)
    at += _LAYOUT.size

    for _ in range(layers):  # keys, which stay as they are
        _, token_bytes = _BY_TOKEN.unpack_from(state, at)
        at += _BY_TOKEN.size + tokens * token_bytes

    for _ in range(layers):
        if by_channel:
            kind, _, channels = _BY_CHANNEL.unpack_from(state, at)
            _BY_TOKEN.pack_into(state, at, kind, channels * _F16_BYTES)
        else:
            kind, token_bytes = _BY_TOKEN.unpack_from(state, at)
            channels = token_bytes // _F16_BYTES
            _BY_CHANNEL.pack_into(state, at, kind, _F16_BYTES, channels)
        _expect(kind == _F16)
        at += _BY_TOKEN.size
        values = np.frombuffer(state, np.uint16, tokens * channels, at)
        values[:] = values.reshape(channels if by_channel else tokens, -1).T.ravel()
        at += values.nbytes
    _expect(at == len(state))


def _expect(condition: bool) -> None:
    if not condition:
        raise ValueError("unknown snapshot format")
