"""`tailspan serve` as real processes on free ports."""

import contextlib
import subprocess
import sys

import httpx
import psutil
import yaml

from tests.support.ports import free_port
from tests.support.waiting import wait_for

TAILSPAN = [sys.executable, "-m", "tailspan"]


class Stack:
    """`settings` is `tailspan.yaml` as a dict, and `budgets` the text of `budgets.yaml`."""

    def __init__(self, folder, settings=None, budgets=None, only="gateway,collector,budgets"):
        self.folder, self.only = folder, only
        self.settings = dict(settings or {})
        for section in ("gateway", "collector", "api", "dashboard"):
            self.settings[section] = {"listen": f"127.0.0.1:{free_port()}", **self.settings.get(section, {})}
        self.settings["collector"].setdefault("grpc_listen", f"127.0.0.1:{free_port()}")
        if budgets is not None:
            (folder / "budgets.yaml").write_text(budgets)
            self.settings["budgets"] = "budgets.yaml"
        self.config = folder / "tailspan.yaml"
        self.config.write_text(yaml.safe_dump(self.settings))
        self.gateway_url, self.collector_url, self.api_url, self.dashboard_url = (
            f"http://{self.settings[section]['listen']}"
            for section in ("gateway", "collector", "api", "dashboard")
        )
        self.grpc_address = self.settings["collector"]["grpc_listen"]
        self.process = None

    def __enter__(self):
        with (self.folder / "serve.log").open("w") as log:
            command = [*TAILSPAN, "serve", "-c", self.config, "--only", self.only]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(
                lambda: "is running" in self.log or self.process.poll() is not None, "tailspan serve", 180
            )
            assert self.process.poll() is None, self.log
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(120)

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    @staticmethod
    def answers(url):
        try:
            httpx.get(f"{url}/healthz", verify=False)
        except httpx.TransportError:
            return False
        return True

    def children(self, service=None):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if service is None or service in child.cmdline():
                    found.append(child)
        return found

    def run(self, *arguments):
        """A `tailspan` command, in the stack's folder."""
        return subprocess.run(
            [*TAILSPAN, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )

    def get(self, route, token=None, **query):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        reply = httpx.get(f"{self.api_url}/api/v1{route}", params=query, headers=headers, timeout=60)
        return reply.raise_for_status().json()

    def report_of(self, interaction, requests, token=None):
        """The interaction's report, once that many of its requests have arrived."""

        def arrived():
            found = [
                item for item in self.get("/report", token)["interactions"] if item["name"] == interaction
            ]
            return found[0] if found and found[0]["requests"] >= requests else None

        return wait_for(arrived, f"{requests} requests of {interaction}", every_s=0.3)
