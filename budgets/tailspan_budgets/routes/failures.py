"""Every failure is answered as `{"detail": "one message"}`."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tailspan_core.errors import InputError, TailspanError
from tailspan_core.records.base import Record
from tailspan_core.statuses import status_of
from tailspan_core.yaml_files import describe

_MAX_PROBLEMS_SHOWN = 10
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class Failure(Record):
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "Refused. Sending the same again will not help."},
    503: {"model": Failure, "description": "ClickHouse is down or busy. Try again."},
}


def failure_response(error: TailspanError) -> JSONResponse:
    status = status_of(error)
    return JSONResponse({"detail": str(error)}, status, _HEADERS.get(status))


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(TailspanError)
    async def refused(_: Request, error: TailspanError) -> JSONResponse:
        return failure_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        lines = [f"{_place(detail)}: {describe(detail)}" for detail in error.errors()[:_MAX_PROBLEMS_SHOWN]]
        return failure_response(InputError("\n".join(lines)))

    @app.exception_handler(500)
    async def fault(*_: object) -> JSONResponse:
        return failure_response(
            TailspanError("This is a fault in Tailspan. The service's log has the details.")
        )

    @app.exception_handler(405)
    async def wrong_method(request: Request, error: HTTPException) -> JSONResponse:
        """Starlette would list only the methods of the path's first route."""
        methods = ", ".join(app.openapi()["paths"].get(request.scope["path"], ())).upper()
        return JSONResponse({"detail": error.detail}, 405, {"Allow": methods} if methods else error.headers)


def _place(detail: dict[str, Any]) -> str:
    """Such as `body.interactions[0].stages[2]`. The description names the last key itself."""
    path = list(detail["loc"])
    if len(path) > 1 and isinstance(path[-1], str) and detail["type"] != "problem":
        path.pop()
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in path)[1:]
