"""The one exception tree. A message says what went wrong, where, and what to do next."""


class TailspanError(Exception):
    """A failure that is shown to the user as one message, never as a traceback."""


class ConfigError(TailspanError):
    """The configuration cannot work."""


class InputError(TailspanError):
    """A file, argument or request is malformed. Sending it again will not help."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NotFoundError(TailspanError):
    """The named trace, revision or interaction does not exist."""


class ConflictError(TailspanError):
    """An edit started from a revision that is not the current one."""


class UnauthenticatedError(TailspanError):
    """The token is missing or unknown."""


class ForbiddenError(TailspanError):
    """The caller is known but lacks the right."""


class UnavailableError(TailspanError):
    """The store or another service cannot answer now. Trying again may help."""
