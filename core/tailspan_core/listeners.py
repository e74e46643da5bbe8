"""Listening sockets. The supervisor uses them too, so this imports no server."""

import errno
import os
import socket

from tailspan_core.addresses import Address
from tailspan_core.errors import ConfigError

BACKLOG = 2048
DRAIN_TIMEOUT_S = 60  # how long requests in flight may go on once a listener has closed


def bind(address: Address, shared: bool = False) -> socket.socket:
    """With `shared`, several workers listen on the address and the kernel spreads connections over them."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(
            (address.host, address.port), family=family, backlog=BACKLOG, reuse_port=shared
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(
                f"Port {address.port} is already in use ({address}). Stop what holds it, or choose another."
            ) from None
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise ConfigError(f"Cannot listen on {address}: {reason}.") from None
