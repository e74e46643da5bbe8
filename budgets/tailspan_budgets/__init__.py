"""The API, evaluator and tuner. Internal: the public Python API is `tailspan.client`."""
