"""A real Redis or Valkey server, which a test can stop and start again."""

import contextlib
import subprocess

import pytest
import redis

from tests.support.ports import free_port
from tests.support.programs import require
from tests.support.waiting import wait_for


class RedisServer:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self._port), "--save", "", "--dir", self._folder]
        self.process = subprocess.Popen(
            [require("redis-server", "valkey-server"), *options], stdout=subprocess.DEVNULL
        )
        wait_for(self._answers, "Redis to start", every_s=0.01)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.stop()
