"""Ports for servers that a test starts."""

import random
import socket

# Below the range that the kernel hands to outgoing connections, which could take a port before its server.
_PORTS = range(10_000, 32_000)


def free_port():
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
