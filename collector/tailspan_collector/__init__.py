"""The OTLP collector. Internal: the public Python API is `tailspan.client`."""
