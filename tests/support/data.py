"""Public data sets, which are not part of the project."""

import os
from pathlib import Path

import pytest


def data_path(relative):
    folder = os.environ.get("TAILSPAN_TEST_DATA")
    if not folder:
        pytest.skip("TAILSPAN_TEST_DATA is not set", allow_module_level=True)
    return Path(folder).resolve() / relative
