"""The gateway. Internal: the public Python API is `tailspan.client`."""
