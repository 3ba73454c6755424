"""Handing a store ops as a pull does."""


def receive(store, ops):
    """One at a time, in the order given."""
    for op in ops:
        with store.write() as conn:
            store.replica.receive(conn, [(op.id, op.kind, op.scope, op.counter, op.payload)])
