"""The one place where a failure becomes an HTTP status, and a status a failure."""

from tailspan_core import errors

_STATUSES: dict[type[errors.TailspanError], int] = {
    errors.TooLargeError: 413,
    errors.InputError: 400,
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.UnavailableError: 503,
}


def status_of(error: errors.TailspanError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def error_for_status(status: int, message: str) -> errors.TailspanError:
    fallback = errors.InputError if status < 500 else errors.UnavailableError
    return next((kind for kind, known in _STATUSES.items() if known == status), fallback)(message)
