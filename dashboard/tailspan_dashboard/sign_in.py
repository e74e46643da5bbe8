"""Keeps the visitor's token in a cookie, so that an alert's link opens in a new tab without asking again."""

import re
from collections.abc import Mapping
from datetime import timedelta
from urllib.parse import parse_qsl

from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from tailspan_core.bodies import read_body
from tailspan_core.errors import InputError
from tailspan_core.statuses import status_of

_LIFETIME_S = int(timedelta(days=30).total_seconds())
_MAX_FORM_BYTES = 32 * 1024
_MAX_TOKEN_BYTES = 2000  # sealed, it still fits in a cookie
_OWN_LINK = re.compile(r"(\./|[a-z]+)(\?[!-~]*)?")


class SignIn:
    """The API alone judges a token. The cookie is sealed, since browsers send it to all of a host's ports."""

    def __init__(self, cookie: str, prefix: str, https_only: bool) -> None:
        self._cookie = cookie
        self._prefix = prefix
        self._https_only = https_only
        self._seal = Fernet(Fernet.generate_key())

    def routes(self) -> list[Route]:
        return [
            Route(f"{self._prefix}/sign-in", self._sign_in, methods=["POST"]),
            Route(f"{self._prefix}/sign-out", self._sign_out, methods=["POST"]),
        ]

    def token(self, cookies: Mapping[str, str], headers: Mapping[str, str]) -> str | None:
        """From the cookie, or else from a proxy that has signed the visitor in."""
        try:
            return self._seal.decrypt(cookies.get(self._cookie, "").encode(), _LIFETIME_S).decode()
        except InvalidToken:
            scheme, _, token = headers.get("Authorization", "").partition(" ")
            return token if scheme.lower() == "bearer" else None

    async def _sign_in(self, request: Request) -> Response:
        try:
            body = await read_body(request.receive, _MAX_FORM_BYTES)
        except InputError as error:
            return PlainTextResponse(str(error), status_of(error))
        except ClientDisconnect:
            return Response(status_code=400)
        form = dict(parse_qsl(body.decode(errors="replace")))
        token, link = form.get("token", "").strip(), form.get("next", "")
        # A token that no header or cookie can carry becomes the empty one, which the API refuses.
        usable = token.isprintable() and len(token.encode()) <= _MAX_TOKEN_BYTES
        response = RedirectResponse(link if _OWN_LINK.fullmatch(link) else "./", 303)
        sealed = self._seal.encrypt(token.encode() if usable else b"").decode()
        response.set_cookie(self._cookie, sealed, _LIFETIME_S, secure=self._https_only, httponly=True)
        return response

    async def _sign_out(self, _request: Request) -> Response:
        response = RedirectResponse("./", 303)
        response.delete_cookie(self._cookie)
        return response
