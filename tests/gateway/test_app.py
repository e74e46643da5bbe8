import subprocess
import sys

BUILD = """
import sys
from tailspan_core.config import Config
from tailspan_gateway.app import create_app

create_app(Config.model_validate({"gateway": {"cache": {"mode": "exact"}}}))
print(*sorted({"grpc", "numpy", "onnxruntime", "redis", "sklearn"} & set(sys.modules)))
"""


def test_a_plain_gateway_loads_none_of_the_heavy_libraries():
    assert (
        subprocess.run([sys.executable, "-c", BUILD], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
