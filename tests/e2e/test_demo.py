import contextlib
import re
import signal
import subprocess

import openai
import psutil

from tests.support.stack import TAILSPAN


@contextlib.contextmanager
def demo(folder, *options):
    """The process, and what it printed up to the start of its traffic."""
    command = [*TAILSPAN, "demo", "--free-ports", *options]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        try:
            opening = ""
            while "Traffic starts" not in opening:
                line = run.stdout.readline()
                assert line, opening
                opening += line
            yield run, opening
        finally:
            run.terminate()


def test_the_demo_names_the_stage_and_ends_with_the_report(tmp_path):
    with demo(tmp_path, "--duration", "24s") as (run, opening):
        base_url, key = re.search(r'OpenAI\(base_url="(.+?)", api_key="(.+?)"', opening).groups()
        reply = openai.OpenAI(base_url=base_url, api_key=key).chat.completions.create(
            model="chat", messages=[{"role": "user", "content": "Who are you?"}]
        )
        rest = run.stdout.read()
        assert run.wait() == 0, rest
    assert "are simulated" in opening
    assert "simulated provider" in reply.choices[0].message.content
    assert re.search(
        r"^support-chat .* over; retrieval \(owner: search\) accounts for", rest, re.MULTILINE
    ), rest
    assert "vector.query" in rest
    assert "Traceback" not in rest
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_ends_the_demo_and_leaves_no_process(tmp_path):
    with demo(tmp_path) as (run, _):
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGINT)
        rest = run.stdout.read()
        assert run.wait() == 0, rest
    assert len(children) >= 3
    assert [child for child in children if child.is_running()] == []
    assert "Traceback" not in rest
