"""OTLP over HTTP: `POST /v1/traces` in protobuf or JSON. Every reply is in the request's own type."""

from collections.abc import Mapping
from typing import Final

from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message as AsgiMessage

from tailspan_collector import checks, compression
from tailspan_collector.backlog import Share
from tailspan_collector.codes import code_for
from tailspan_collector.intake import TRACES_ONLY, Intake
from tailspan_core.access import identify
from tailspan_core.bodies import read_body
from tailspan_core.config import Config
from tailspan_core.errors import InputError, TailspanError, TooLargeError
from tailspan_core.statuses import status_of

PATH: Final = "/v1/traces"

_JSON: Final = "application/json"
_PROTOBUF: Final = "application/x-protobuf"
_CHECKS: Final = {
    _JSON: checks.check_json,
    _PROTOBUF: checks.check_protobuf,
    "application/protobuf": checks.check_protobuf,
}


class HttpReceiver:
    def __init__(self, config: Config, intake: Intake) -> None:
        self._access = config.access
        self._limits = config.collector
        self._intake = intake

    async def export(self, request: Request) -> Response:
        try:
            response = _reply(request, 200, await self._accept(request))
        except TailspanError as error:
            response = _failure(request, status_of(error), str(error))
        except HTTPException as error:
            response = _failure(request, error.status_code, error.detail, error.headers)
        except ClientDisconnect:
            response = Response(status_code=499)
        self._intake.metrics.requests.labels("http", response.status_code).inc()
        return response

    async def _accept(self, request: Request) -> Message:
        headers, limits = request.headers, self._limits
        origin = None if headers.get("origin") in limits.allowed_origins else headers.get("origin")
        identify(self._access, headers.get("authorization"), headers.get("host"), origin).require("ingest")

        check = _CHECKS.get(_media_type(request))
        if check is None:
            raise HTTPException(415, f"Content-Type must be {_PROTOBUF} or {_JSON}")
        encoding = headers.get("content-encoding", "").strip().lower() or "identity"
        if encoding not in compression.ENCODINGS:
            raise HTTPException(415, "Content-Encoding must be gzip or deflate, or left out")

        with self._intake.backlog.share() as share:
            body = await self._read(request, share)
            return await self._intake.accept(
                lambda: check(compression.decompress(body, encoding, limits.max_body), limits), share
            )

    async def _read(self, request: Request, share: Share) -> bytes:
        max_bytes = self._limits.max_body
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise TooLargeError(f"the body is larger than {max_bytes:,} bytes; send smaller batches")

        async def receive() -> AsgiMessage:
            message = await request.receive()
            share.grow_to(share.size_bytes + len(message.get("body", b"")))
            return message

        try:
            return await read_body(receive, max_bytes, self._limits.read_timeout.total_seconds())
        except TooLargeError:
            raise
        except InputError as too_slow:
            raise HTTPException(408, str(too_slow), {"Connection": "close"}) from None


async def wrong_route(request: Request, error: Exception) -> Response:
    if request.url.path.rstrip("/").endswith(("/metrics", "/logs", "/profiles")):
        return _failure(request, 404, TRACES_ONLY)
    if request.url.path == PATH:
        return _failure(request, 405, f"send traces with POST {PATH}", {"Allow": "POST"})
    return _failure(request, 404, f"no such route; send traces with POST {PATH}")


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _failure(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    response = _reply(request, status, Status(code=code_for(status).value[0], message=message))
    response.headers.update(headers or {})
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _reply(request: Request, status: int, message: Message) -> Response:
    media_type = _media_type(request)
    if _CHECKS.get(media_type) is checks.check_protobuf:
        return Response(message.SerializeToString(), status, media_type=media_type)
    return Response(json_format.MessageToJson(message, indent=None), status, media_type=_JSON)
