"""What the services share. Internal: the public Python API is `tailspan.client`."""
