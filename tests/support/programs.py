"""Programs that some tests need on PATH."""

import os
import shutil

import pytest


def require(*names):
    """The path of the first one found. A missing program skips the test, but fails it in CI."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"{names[0]} is not installed")
