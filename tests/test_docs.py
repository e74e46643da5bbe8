"""The manual's examples run, its commands exist, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tailspan._main import main
from tailspan_core.config import Config
from tailspan_core.yaml_files import parse_yaml
from tests.support.budget_text import parse_budget
from tests.support.gateway import settings_for
from tests.support.stack import Stack
from tests.support.upstream import Upstream

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
_FENCE = re.compile(r"^```(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(info, *pages):
    found = [(page, *block) for page in pages or PAGES for block in _FENCE.findall(page.read_text())]
    return [pytest.param(page, text, id=page.name) for page, marked, text in found if marked == info]


class _AnyEnvironment:
    def get(self, name):
        scheme = "redis" if "REDIS" in name else "http"
        return f"{scheme}://127.0.0.1:1/{name}" if "URL" in name else f"{name}-{'0' * 32}"


@pytest.mark.parametrize(("page", "text"), blocks('yaml title="tailspan.yaml"'))
def test_a_configuration_example_loads(page, text):
    assert parse_yaml(text.encode(), Config, page.name, _AnyEnvironment()).model_fields_set


@pytest.mark.parametrize(("page", "text"), blocks('yaml title="budgets.yaml"'))
def test_a_budget_example_loads(page, text):
    assert parse_budget(text, page.name).budget.interactions


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    budgets = blocks('yaml title="budgets.yaml"', ROOT / "docs/budgets.md")[0].values[1]
    with Upstream() as upstream:
        settings = {"gateway": settings_for(upstream, keys=[])}
        with Stack(tmp_path_factory.mktemp("docs"), settings, budgets) as stack:
            yield stack


@pytest.mark.parametrize(("page", "text"), blocks("python"))
def test_a_python_example_runs(stack, page, text):
    for port, url in ((8400, stack.gateway_url), (4318, stack.collector_url), (8401, stack.api_url)):
        text = text.replace(f"http://127.0.0.1:{port}", url)
    run = subprocess.run(
        [sys.executable, "-c", text],
        cwd=stack.folder,
        env=os.environ | {"ACME_KEY": "any"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (run.returncode, run.stderr) == (0, "")


@every_page
def test_every_command_and_flag_exists(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^(?:\$ )?|`)(?:\.venv/bin/)?tailspan ([a-z][^`\n#|>]*)", text, re.MULTILINE):
        command, words = main, shlex.split(line.replace("[", " ").replace("]", " ").rstrip("\\"))
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
            assert command is not None, line
        known = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}, line


def anchors(page):
    headings = re.findall(r"^#+ (.*)", _FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", _FENCE.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
