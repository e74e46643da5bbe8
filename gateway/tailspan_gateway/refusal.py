"""A request that the gateway ends itself. It reaches the client as an error of the client's protocol."""

import math
from collections.abc import Mapping

from tailspan_core.errors import TailspanError


class Refusal(TailspanError):
    """`code` goes into spans and metrics, and `message` only to the client."""

    body: bytes | None = None  # an upstream's own error, to pass on as it is

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        retry_after_s: float | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.headers = dict(headers or {})
        if retry_after_s is not None:
            self.headers["retry-after"] = str(max(1, math.ceil(retry_after_s)))
            self.headers["retry-after-ms"] = str(math.ceil(retry_after_s * 1000))


class StageTimeout(Refusal):
    """A stage ran past the `timeout` in its budget. A step that can be done without catches this."""

    def __init__(self, stage: str, timeout_s: float) -> None:
        message = f"The stage {stage!r} ran past its timeout of {timeout_s * 1000:g} ms."
        # The official SDKs would otherwise try twice more, and wait three times as long.
        super().__init__(504, "stage_timeout", message, headers={"x-should-retry": "false"})
        self.stage = stage
