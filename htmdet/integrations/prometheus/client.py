"""Prometheus's HTTP API: range queries and the server's clock. Times are in milliseconds since 1970."""

import json
import re
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import numpy as np
import requests

from htmdet.errors import ConfigError, HtmdetError

MAX_POINTS = 11_000
TIMEOUT_SECONDS = (10, 130)  # to connect, and to answer: Prometheus gives up on a query after 120


class PrometheusError(HtmdetError):
    """The server refused a request, or is not Prometheus."""


class UnavailableError(PrometheusError):
    """The server may well answer later."""


class OverloadError(UnavailableError):
    """The query ran out of time; a shorter range may not."""


class ExecutionError(PrometheusError):
    """The query is valid, but cannot be evaluated over this range."""


class Series(NamedTuple):
    labels: dict[str, str]
    times: np.ndarray
    values: np.ndarray

    @property
    def key(self) -> str:
        """The series as PromQL writes it, which also escapes control characters."""
        labels = dict(self.labels)
        name = labels.pop("__name__") if _is_plain(labels.get("__name__", "")) else ""
        pairs = (f"{k if _is_plain(k) else _quoted(k)}={_quoted(v)}" for k, v in sorted(labels.items()))
        return f"{name}{{{','.join(pairs)}}}"


_is_plain = re.compile(r"[a-zA-Z_:][a-zA-Z0-9_:]*").fullmatch


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


class Client:
    def __init__(self, url: str, token: str, warn: Callable[[str], None]) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or parts.query or parts.fragment:
            raise ConfigError("the URL must be the server's base address, such as http://localhost:9090")
        token = token.strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise ConfigError("the token holds a space or a character that a header cannot")
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        password = unquote(parts.password or "")
        basic = b64encode(f"{unquote(parts.username)}:{password}".encode()).decode() if parts.username else ""
        self._secrets = [secret for secret in (token, basic, password) if secret]
        self._warn = warn
        self._session = requests.Session()
        if token or basic:
            self._session.auth = partial(_authorize, f"Bearer {token}" if token else f"Basic {basic}")

    def now(self) -> int:
        """By the server's clock: a fast clock here would ask for samples that do not exist yet."""
        return self._get("query", lambda result: round(float(result[1]) * 1000), query="time()")

    def query_range(self, query: str, start: int, end: int, step: int) -> list[Series]:
        def read(result: list[dict[str, Any]]) -> list[Series]:
            if any("histograms" in entry for entry in result):
                self._warn("native histograms are left out: wrap the query in histogram_quantile or the like")
            found = (_series(entry, start, end) for entry in result)
            return [series for series in found if len(series.times)]

        return self._get(
            "query_range", read, query=query, start=start / 1000, end=end / 1000, step=f"{step}ms"
        )

    def _get(self, endpoint: str, read: Callable[[Any], Any], **parameters: Any) -> Any:
        try:
            reply = self._session.get(
                f"{self.url}/api/v1/{endpoint}", params=parameters, timeout=TIMEOUT_SECONDS
            )
        except requests.RequestException as error:
            kind = OverloadError if isinstance(error, requests.ReadTimeout) else UnavailableError
            raise kind(f"cannot reach {self.url}: {self._clean(_root_cause(error))}") from None
        try:
            body = json.loads(reply.content)
            for warning in body.get("warnings") or ():
                self._warn(f"Prometheus warns: {self._clean(warning)}")
            if reply.ok and body["status"] == "success":
                return read(body["data"]["result"])
            cause = body["error"]
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = "not a reply of Prometheus's API" if reply.ok else reply.reason
        raise _error_kind(reply.status_code)(f"{self.url} answered {reply.status_code}: {self._clean(cause)}")

    def _clean(self, text: object) -> str:
        """One printable line, in which a server that echoes a secret cannot show it."""
        line = str(text)
        for secret in self._secrets:
            line = line.replace(secret, "<secret>")
        return "".join(letter if letter.isprintable() else " " for letter in line[:400])


def _authorize(header: str, request: requests.PreparedRequest) -> requests.PreparedRequest:
    request.headers["Authorization"] = header
    return request


def _series(entry: dict[str, Any], start: int, end: int) -> Series:
    samples = entry.get("values", [])
    times = np.rint(np.array([time for time, _ in samples], float) * 1000).astype(np.int64)
    values = np.array([float(value) for _, value in samples])
    # Caching front ends widen a range to their own grid, which would repeat samples between pages.
    asked = (start <= times) & (times <= end)
    return Series({str(k): str(v) for k, v in entry["metric"].items()}, times[asked], values[asked])


def _error_kind(status: int) -> type[PrometheusError]:
    if status in (503, 504):
        return OverloadError
    if status >= 500 or status in (408, 429):
        return UnavailableError
    return ExecutionError if status == 422 else PrometheusError


def _root_cause(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
