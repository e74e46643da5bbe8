"""The gRPC code for each HTTP status that the collector answers with. Clients retry only 503."""

from typing import Final

from grpc import StatusCode

_CODES: Final = {
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.UNIMPLEMENTED,
    405: StatusCode.UNIMPLEMENTED,
    408: StatusCode.DEADLINE_EXCEEDED,
    413: StatusCode.RESOURCE_EXHAUSTED,
    503: StatusCode.UNAVAILABLE,
}


def code_for(http_status: int) -> StatusCode:
    return _CODES.get(http_status, StatusCode.INVALID_ARGUMENT)
