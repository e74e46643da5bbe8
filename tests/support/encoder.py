"""The real encoder, loaded once for each test process."""

from functools import cache

from tailspan_core.config.encoder import EncoderConfig
from tailspan_gateway.routing.encoder import load_encoder


@cache
def real_encoder():
    return load_encoder(EncoderConfig())
