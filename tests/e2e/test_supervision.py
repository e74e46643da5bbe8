import signal
import socket
import subprocess

import httpx
import psutil
import pytest

from tests.support.stack import TAILSPAN, Stack
from tests.support.waiting import wait_for


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def serve_once(stack):
    command = [*TAILSPAN, "serve", "-c", stack.config, "--only", stack.only]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_a_crashed_child_is_restarted_and_ctrl_c_leaves_no_process(tmp_path):
    with Stack(tmp_path) as stack:
        for service, url in (("gateway", stack.gateway_url), ("collector", stack.api_url)):
            (crashed,) = stack.children(service)
            crashed.kill()
            wait_for(
                lambda c=crashed, s=service, u=url: stack.children(s) not in ([], [c]) and stack.answers(u)
            )
        children = stack.children()
        stack.process.send_signal(signal.SIGINT)
        assert stack.process.wait(90) == 0
    assert len(children) == 2
    assert all(gone(child) for child in children)
    assert "The gateway ended with status -9" in stack.log
    assert "Traceback" not in stack.log


def test_no_child_outlives_a_killed_supervisor(tmp_path):
    with Stack(tmp_path, {"gateway": {"workers": 2}}, only="gateway,collector,budgets,dashboard") as stack:
        children = stack.children()
        assert len(children) == 4
        stack.process.kill()
        wait_for(lambda: all(gone(child) for child in children), "the children to end", 30)


@pytest.mark.parametrize(("section", "key"), [("gateway", "listen"), ("collector", "grpc_listen")])
def test_a_port_in_use_is_named(tmp_path, section, key):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        result = serve_once(Stack(tmp_path, {section: {key: f"127.0.0.1:{port}"}}))
    assert result.returncode == 2
    assert f"The {section} service cannot start. Port {port} is already in use" in result.stderr


def test_a_locked_data_folder_is_named_and_its_holder_serves_on(tmp_path):
    (tmp_path / "second").mkdir()
    with Stack(tmp_path, only="collector") as first:
        result = serve_once(
            Stack(tmp_path / "second", {"data_dir": str(tmp_path / ".tailspan")}, only="budgets")
        )
        assert httpx.get(f"{first.collector_url}/readyz").is_success
    assert result.returncode == 2
    assert f"{tmp_path}/.tailspan" in result.stderr
    assert "locked" in result.stderr
    assert "Traceback" not in result.stderr
