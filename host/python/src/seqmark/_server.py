"""Getting a call to one of several servers: time-outs, failing over, and the store's identity."""

import contextlib
import functools
import http.client
import json
import os
import ssl
import time
from urllib.parse import quote, urlsplit

from ._error import CODES, Error

_STORE_HEADER = "seqmark-store"
_TIMEOUT_SECONDS_MAX = 86_400
_ROUNDS = 4
#: The pause before the second round. It doubles each round.
_PAUSE_FIRST_SECONDS = 0.1
_CONNECT_SECONDS = 2
#: It goes through a whole store.
_RECOVER_SECONDS = 600
#: These can be sent again if a reply is lost. A change made twice could undo someone else's.
_REPEATABLE = ("reserve", "number", "describe", "list", "ledger")


def _route(action: str, name: str) -> tuple[str, str]:
    name = quote(name, safe="")
    method = "GET" if action.startswith("ledger") else "POST"
    return {
        "create": ("POST", "/v1/sequences"),
        "list": ("GET", "/v1/sequences?limit=1000" + (name and f"&after={name}")),
        "describe": ("GET", f"/v1/sequences/{name}"),
        "alter": ("PATCH", f"/v1/sequences/{name}"),
        "delete": ("DELETE", f"/v1/sequences/{name}"),
        "recover": ("POST", "/v1/recover"),
    }.get(action, (method, f"/v1/sequences/{name}/{action}"))


def _checked(text: str) -> str:
    url = text.strip().rstrip("/")
    if "@" in url:
        raise Error("invalid", "a server's URL takes no user name or password; give a token")
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isascii() and not set(url) & set(" ?#") and parts.port != 0
        if parts.scheme in ("http", "https") and parts.hostname and is_plain:
            return url
    raise Error("invalid", f"{url!r} is not a server's URL, such as http://127.0.0.1:8282")


def _problem_in(text: str) -> dict[str, str]:
    with contextlib.suppress(ValueError):
        if isinstance(problem := json.loads(text), dict):
            return problem
    return {}


class Server:
    def __init__(self, urls: str, token: str | None, timeout: float) -> None:
        self._urls = [_checked(url) for url in urls.split(",")]
        self._token = (token or os.environ.get("SEQMARK_TOKEN", "")).strip()
        if not self._token:
            raise Error("invalid", "a server needs a token; give token=, or set SEQMARK_TOKEN")
        if not (self._token.isascii() and self._token.isprintable()):
            raise Error("invalid", "the token holds a character that no token has; copy it again")
        if not (isinstance(timeout, int | float) and 0 < timeout <= _TIMEOUT_SECONDS_MAX):
            raise Error("invalid", f"a timeout is seconds, up to a day, and not {timeout!r}")
        self._timeout = timeout
        self._current = 0
        #: Under "first", the store of the first server that answered.
        self._identity: dict[str, str] = {}
        self._idle: dict[str, http.client.HTTPConnection] = {}

    @functools.cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=os.environ.get("SEQMARK_CA_CERT") or None)

    def disconnect(self) -> None:
        idle, self._idle = self._idle, {}
        for connection in list(idle.values()):
            connection.close()

    def call(self, action: str, name: str, body: str) -> str:
        for turn in range(_ROUNDS):
            if turn > 0:
                time.sleep(_PAUSE_FIRST_SECONDS * 2 ** (turn - 1))
            errors = []
            for place in (*range(first := self._current, len(self._urls)), *range(first)):
                reply = self._attempt(self._urls[place], action, name, body)
                if isinstance(reply, str):
                    self._current = place
                    return reply
                errors.append(reply)
            if all(error.code != "unavailable" for error in errors):
                raise Error("other", "; ".join(map(str, errors)))
        raise Error("unavailable", "; ".join(map(str, errors)))

    def _connect(self, url: str) -> http.client.HTTPConnection:
        parts, seconds = urlsplit(url), min(self._timeout, _CONNECT_SECONDS)
        connection = (
            http.client.HTTPSConnection(parts.netloc, timeout=seconds, context=self._tls)
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc, timeout=seconds)
        )
        connection.connect()
        return connection

    def _attempt(self, url: str, action: str, name: str, body: str) -> str | Error:
        """An error that is returned lets another server be tried. One that is raised is final."""

        def doubt(cause: str) -> Error:
            if action.startswith(_REPEATABLE):
                return Error("unavailable", cause)
            advice = "the change may have been made, so look before you try again"
            raise Error("unavailable", f"{cause}; {advice}")

        # The server may have closed a connection that was idle, which would leave a change in doubt.
        kept = self._idle.pop(url, None) if action.startswith(_REPEATABLE) else None
        try:
            connection = kept or self._connect(url)
        except OSError as error:
            return Error("unavailable", f"cannot reach {url}: {error}")
        method, path = _route(action, name)
        headers = {"authorization": f"Bearer {self._token}", "content-type": "application/json"}
        if self._identity:
            # A server with another store refuses before it acts.
            headers[_STORE_HEADER] = self._identity["first"]
        try:
            connection.sock.settimeout(_RECOVER_SECONDS if action == "recover" else self._timeout)
            connection.request(method, urlsplit(url).path + path, body.encode(), headers)
            reply = connection.getresponse()
            text = reply.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if kept and not isinstance(error, TimeoutError):
                return self._attempt(url, action, name, body)
            return doubt(f"no reply from {url}: {error}")
        if reply.will_close or self._idle.setdefault(url, connection) is not connection:
            connection.close()

        status, identity = reply.status, reply.getheader(_STORE_HEADER)
        problem = _problem_in(text) if status >= 300 else {}
        if not identity:
            if status == 503 and "detail" in problem:
                # A server that is waiting for its store has done nothing.
                return Error("unavailable", f"{url}: {problem['detail']}")
            cause = f"{url} answered {status}, but not as a Seqmark server"
            return doubt(cause) if status >= 500 else Error("other", cause)
        if (expected := self._identity.setdefault("first", identity)) != identity:
            cause = f"{url} has another store ({identity}, not {expected})"
            return Error("other", f"{cause}, whose IDs could repeat these; check the URLs")
        if status < 300:
            return text
        detail = problem.get("detail", f"{url} answered {status} with no reason")
        if problem.get("code") == "unavailable":
            return doubt(f"{url}: {detail}")
        raise Error(next((code for code in CODES if code == problem.get("code")), "other"), detail)
