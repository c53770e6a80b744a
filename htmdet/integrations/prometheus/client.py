"""Prometheus's HTTP API: range queries and the server's clock. Times are in milliseconds since 1970."""

import json
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import requests

from htmdet.errors import ConfigError, InputError
from htmdet.integrations.http import Endpoint, retry_after

MAX_POINTS = 11_000
TIMEOUT_SECONDS = (10, 130)  # to connect, and to answer: Prometheus gives up on a query after 120
THROTTLED_WAITS = (1, 2, 4, 8)
"""Seconds before each repeat of a throttled request, where the server does not say how long to wait."""
LONGEST_THROTTLED_WAIT = 120

# Remarks of the query engine. Any other warning comes from the storage, and means that data is lacking.
_is_annotation = re.compile(r"PromQL (warning|info)|\d+ more (\w+ )?annotations omitted").match


class PrometheusError(InputError):
    """The server refused a request, or is not Prometheus."""

    retry_after: float | None = None
    """Seconds that the server asked us to wait."""


class UnavailableError(PrometheusError):
    """The server may well answer later."""


class OverloadError(UnavailableError):
    """The query ran out of time; a shorter range may not."""


class PartialError(UnavailableError):
    """Some of the server's stores did not answer, so sums are too low and series are lacking."""


class ExecutionError(PrometheusError):
    """The query cannot be evaluated over this range."""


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
    def __init__(
        self,
        endpoint: Endpoint,
        warn: Callable[[str], None],
        wait: Callable[[float], None],
        interruptible: Callable[[], AbstractContextManager[object]],
        accept_partial: bool = False,
    ) -> None:
        if clashes := {"query", "start", "end", "step", "time"} & dict(endpoint.parameters).keys():
            raise ConfigError(f"the URL must not set {min(clashes)}=, which htmdet sets for each request")
        self._endpoint, self._warn, self._wait = endpoint, warn, wait
        self._interruptible, self._accept_partial = interruptible, accept_partial

    def now(self) -> int:
        """The latest time that the server has data for, by its own clock.

        VictoriaMetrics pads its last 30 seconds with repeats of older values. It evaluates `time()` that
        much earlier, unless given `nocache`, so the result's value is read and not its timestamp.
        """

        def read(body: dict[str, Any]) -> int:
            result = body["data"]["result"]
            _, seconds = result[0]["value"] if isinstance(result[0], dict) else result
            return round(float(seconds) * 1000)

        return self._get("query", read, query="time()", nocache=None)

    def query_range(self, query: str, start: int, end: int, step: int) -> list[Series]:
        def read(body: dict[str, Any]) -> list[Series]:
            self._check_warnings(body)
            result = body["data"]["result"]
            if any("histograms" in entry for entry in result):
                self._warn("native histograms are left out: wrap the query in histogram_quantile or the like")
            found = (_series(entry, start, end) for entry in result)
            return [series for series in found if len(series.times)]

        return self._get(
            "query_range", read, query=query, start=start / 1000, end=end / 1000, step=f"{step}ms"
        )

    def _check_warnings(self, body: dict[str, Any]) -> None:
        warnings = [self._endpoint.redact(warning) for warning in body.get("warnings") or ()]
        lacking = [warning for warning in warnings if not _is_annotation(warning)]
        if (lacking or body.get("isPartial")) and not self._accept_partial:
            problem = f"{self._endpoint.url} gave a partial response, which only --accept-partial learns"
            raise PartialError(": ".join([problem, *lacking[:1]]))
        for warning in warnings:
            self._warn(f"Prometheus warns: {warning}")

    def _get(self, path: str, read: Callable[[Any], Any], **parameters: Any) -> Any:
        reply = self._request(path, parameters)
        for backoff in THROTTLED_WAITS:
            asked = retry_after(reply)
            if (reply.status_code != 429 and asked is None) or (asked or 0) > LONGEST_THROTTLED_WAIT:
                break
            self._warn(f"{self._endpoint.url} answered {reply.status_code}: waiting before asking again")
            self._wait(asked or backoff)
            reply = self._request(path, parameters)
        try:
            body = json.loads(reply.content)
            if reply.ok and body["status"] == "success":
                return read(body)
            cause = self._endpoint.redact(body["error"])
        except PartialError:
            raise
        except ValueError, ArithmeticError, LookupError, TypeError, AttributeError:
            cause = "not a reply of Prometheus's API" if reply.ok else self._endpoint.refusal(reply)
        error = _error_kind(reply)(f"{self._endpoint.url} answered {reply.status_code}: {cause}")
        error.retry_after = retry_after(reply)
        raise error

    def _request(self, path: str, parameters: dict[str, Any]) -> requests.Response:
        endpoint, url = self._endpoint, f"{self._endpoint.url}/api/v1/{path}"
        fixed = [(name, value) for name, value in endpoint.parameters if name not in parameters]
        try:
            with self._interruptible():
                return endpoint.get(url, params=[*parameters.items(), *fixed], timeout=TIMEOUT_SECONDS)
        except requests.RequestException as error:
            kind = OverloadError if isinstance(error, requests.ReadTimeout) else UnavailableError
            raise kind(f"cannot reach {endpoint.url}: {endpoint.failure(error)}") from None


def _series(entry: dict[str, Any], start: int, end: int) -> Series:
    samples = entry.get("values", [])
    times = np.rint(np.array([time for time, _ in samples], float) * 1000).astype(np.int64)
    values = np.array([float(value) for _, value in samples])
    # Caching front ends widen a range to their own grid, which would repeat samples between pages.
    asked = (start <= times) & (times <= end)
    return Series({str(k): str(v) for k, v in entry["metric"].items()}, times[asked], values[asked])


def _error_kind(reply: requests.Response) -> type[PrometheusError]:
    status = reply.status_code
    if status in (503, 504) and retry_after(reply) is None:
        return OverloadError
    if status >= 500 or status in (408, 429):
        return UnavailableError
    return ExecutionError if status == 422 else PrometheusError
