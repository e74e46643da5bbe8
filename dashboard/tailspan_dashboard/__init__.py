"""The dashboard. Internal: the public Python API is `tailspan.client`."""
