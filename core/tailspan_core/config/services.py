"""Where the services listen, and where they find each other."""

from tailspan_core.addresses import Address, Listen
from tailspan_core.sections import Section, Url


class ServiceConfig(Section):
    listen: Listen
    url: Url | None = None

    @property
    def base_url(self) -> str:
        """Where others reach the service: `url`, or else its `listen` address."""
        return self.url or self.listen.url


class ApiConfig(ServiceConfig):
    listen: Listen = Address("127.0.0.1", 8401)


class DashboardConfig(ServiceConfig):
    listen: Listen = Address("127.0.0.1", 8501)
