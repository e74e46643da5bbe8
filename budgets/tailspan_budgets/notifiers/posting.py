"""One attempt at a receiver. A failure is told in our own words, since the library's would quote the URL."""

from typing import NamedTuple

import aiohttp

from tailspan_budgets.notifiers.messages import address
from tailspan_core.config.alerts import Receiver

TIMEOUT_S = 10
_LONGEST_PAUSE_S = 300
_WORTH_RETRYING = (408, 425, 429)


class Attempt(NamedTuple):
    error: str | None = None
    retryable: bool = False
    pause_s: float = 0  # as the receiver asked


async def post(
    session: aiohttp.ClientSession, receiver: Receiver, body: object, key: str | None = None
) -> Attempt:
    headers = {"Idempotency-Key": key} if key else {}
    if receiver.token:
        headers["Authorization"] = f"Bearer {receiver.token.get_secret_value()}"
    try:
        async with session.post(
            address(receiver),
            json=body,
            headers=headers,
            proxy=receiver.proxy.get_secret_value() if receiver.proxy else None,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
        ) as reply:
            return _judged(reply.status, reply.headers.get("Retry-After", ""))
    except TimeoutError:
        return Attempt(f"no answer within {TIMEOUT_S} s", retryable=True)
    except aiohttp.ClientSSLError:
        return Attempt("the TLS handshake failed: check the receiver's certificate", retryable=True)
    except aiohttp.ClientConnectorError:
        return Attempt("cannot connect: check the receiver's host and port", retryable=True)
    except ValueError:
        return Attempt("no request can be made from the receiver's url and token")
    except (aiohttp.ClientError, OSError):
        return Attempt("the connection broke, or the answer was not HTTP", retryable=True)


def _judged(status: int, retry_after: str) -> Attempt:
    if 200 <= status < 300:
        return Attempt()
    pause_s = min(float(retry_after), _LONGEST_PAUSE_S) if retry_after.isdecimal() else 0
    return Attempt(f"HTTP {status}", status >= 500 or status in _WORTH_RETRYING, pause_s)
