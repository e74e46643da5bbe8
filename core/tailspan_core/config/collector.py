"""The `collector` section."""

from tailspan_core.addresses import Address, Listen
from tailspan_core.config.services import ServiceConfig


class CollectorConfig(ServiceConfig):
    listen: Listen = Address("127.0.0.1", 4318)
    grpc_listen: Listen = Address("127.0.0.1", 4317)
