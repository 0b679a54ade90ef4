"""Ports for servers that must be told theirs before they start."""

import socket
import sys
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """It refuses connections until a server binds it with SO_REUSEADDR. Linux gives it to nobody else meanwhile."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        if sys.platform != "linux":  # where the server could not bind it too
            reservation.close()
        yield port
