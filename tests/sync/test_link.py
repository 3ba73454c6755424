"""The connection under a syncer."""

import socket

import pytest

from satchel_sync import wire
from satchel_sync.errors import Offline
from satchel_sync.link import Link
from tests.support.waiting import eventually


def test_a_link_that_is_closed_while_it_connects_leaves_no_socket_open(relay, monkeypatch):
    link, connect = Link(relay.url), socket.create_connection
    sockets = []

    def close_then_connect(*arguments, **options):
        monkeypatch.setattr(socket, "create_connection", connect)
        link.close()
        sockets.append(connect(*arguments, **options))
        return sockets[0]

    monkeypatch.setattr(socket, "create_connection", close_then_connect)
    with pytest.raises(Offline, match="stopped"):
        link.post(wire.WAIT_PATH, {}, b"{}", patience=60)
    eventually(lambda: sockets and sockets[0].fileno() == -1)
