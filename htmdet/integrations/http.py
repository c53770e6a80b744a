"""An HTTP server at a URL that a user gave, whose secrets are sent to it and shown to nobody."""

import re
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from htmdet.errors import ConfigError

SHORTEST_SECRET = 6
"""A shorter header or parameter, such as `false`, is a setting: hiding it would garble messages."""
LONGEST_RETRY_AFTER = 3600
LONGEST_MESSAGE = 400

_header = re.compile(r"([\w!#$%&'*+.^`|~-]+):\s*([ -~]+)", re.ASCII).fullmatch


class Endpoint(requests.Session):
    """`lines` are headers, as `Name: value`.

    Of the URL, `origin` keeps the server alone, `url` the path too, and `target` all but the login.
    """

    def __init__(self, url: str, lines: Sequence[str] = ()) -> None:
        super().__init__()
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ConfigError("the URL must be a server's address, such as http://localhost:9090")
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.url = self.origin + parts.path.rstrip("/")
        self.target = self.origin + parts._replace(scheme="", netloc="").geturl()
        self.parameters = parse_qsl(parts.query, keep_blank_values=True)
        self._given = dict(map(_parse_header, lines))
        password = unquote(parts.password or "")
        if parts.username:
            login = b64encode(f"{unquote(parts.username)}:{password}".encode()).decode()
            self._given.setdefault("Authorization", f"Basic {login}")
        self.headers.update(self._given)
        if "Authorization" in self._given:
            self.auth = lambda request: request  # or a .netrc file would replace the header
        settings = [value for _, value in self.parameters] + list(self._given.values())
        secrets = [setting for setting in settings if len(setting) >= SHORTEST_SECRET]
        secrets += [password, self._given.get("Authorization", "").rpartition(" ")[2]]
        self._secrets = {form for secret in secrets if secret for form in (secret, quote_plus(secret))}

    def rebuild_auth(self, request: requests.PreparedRequest, reply: requests.Response) -> None:
        """requests withholds only `Authorization` from a redirect to another host."""
        if self.should_strip_auth(reply.url, request.url or ""):
            for name in self._given:
                request.headers.pop(name, None)
        super().rebuild_auth(request, reply)

    def redact(self, text: object) -> str:
        """One printable line, in which a server that echoes a secret cannot show it."""
        line = str(text)
        for secret in sorted(self._secrets, key=len, reverse=True):
            line = line.replace(secret, "<secret>")
        return "".join(letter if letter.isprintable() else " " for letter in line[:LONGEST_MESSAGE]).strip()

    def refusal(self, reply: requests.Response) -> str:
        """The server's own words, unless they are a web page."""
        text = reply.content.decode(errors="replace").strip()
        return self.redact(text if text and not text.startswith("<") else reply.reason)

    def failure(self, error: BaseException) -> str:
        """The root cause alone: the errors around it quote the whole URL."""
        while inner := error.__cause__ or error.__context__:
            error = inner
        return self.redact(error)


def retry_after(reply: requests.Response) -> float | None:
    """The seconds that a server which refused a request asks us to wait, if it says."""
    if reply.ok or "Retry-After" not in reply.headers:
        return None
    try:
        return min(Retry().parse_retry_after(reply.headers["Retry-After"]), LONGEST_RETRY_AFTER)
    except InvalidHeader, ValueError, OverflowError:
        return None


def _parse_header(line: str) -> tuple[str, str]:
    if not (found := _header(line.strip())):
        raise ConfigError("a header must be one line of ASCII, such as 'X-Scope-OrgID: team'")
    return found[1].title(), found[2]
