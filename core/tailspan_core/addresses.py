"""Where a service listens."""

import ipaddress
from dataclasses import dataclass
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return is_loopback_host(self.host)

    @property
    def url(self) -> str:
        """How a process on the same machine reaches it."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{Address(host, self.port)}"


def is_loopback_host(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def parse_address(value: object) -> Address:
    """`host:port`, or a port alone for loopback."""
    host, _, port = str(value).strip().rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536) or "/" in host:
        raise ValueError("expected a host and a port, such as 127.0.0.1:8400")
    return Address(host.strip("[]") or "127.0.0.1", int(port))


Listen = Annotated[Address, PlainValidator(parse_address), PlainSerializer(str, return_type=str)]
