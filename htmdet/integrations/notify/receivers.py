"""Where --notify sends an event: a webhook gets its JSON, and a service of apprise's gets it in words."""

import hashlib
import re
from typing import Any, Protocol

import requests

from htmdet.errors import ConfigError, HtmdetError, import_extra
from htmdet.integrations.http import Endpoint, retry_after

TIMEOUT_SECONDS = 10
RAW_SERVICES = ("JSON", "XML", "Form")
"""Those of apprise's that pass a message to a program, which wants it unchanged."""

Record = dict[str, Any]
"""An event as --events writes it."""


class DeliveryError(HtmdetError):
    """The receiver may take the event later."""

    retry_after: float | None = None


class RejectedError(DeliveryError):
    """The receiver will never take this event, though it may take others."""


class Receiver(Protocol):
    name: str
    """For messages. It holds no secret."""

    def send(self, record: Record) -> None: ...


class Webhook:
    def __init__(self, url: str) -> None:
        self._endpoint = Endpoint(url)
        self.name = f"the webhook at {self._endpoint.origin}"

    def send(self, record: Record) -> None:
        endpoint = self._endpoint
        try:
            # A redirect is a failure: following it would turn the POST into a GET, and lose the event.
            with endpoint.post(
                endpoint.target, json=record, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
            ) as reply:
                status = reply.status_code
        except requests.RequestException as failure:
            raise DeliveryError(endpoint.failure(failure)) from None
        if status >= 300:
            error = (RejectedError if status in (400, 413, 422) else DeliveryError)(f"it answered {status}")
            error.retry_after = retry_after(reply)
            raise error


class Service:
    def __init__(self, apprise: Any, plugin: Any) -> None:
        self._apprise = apprise.Apprise(plugin)
        self.name = str(plugin.service_name)

    def send(self, record: Record) -> None:
        opened = record["event"] == "opened"
        body = in_words(record)
        if not self._apprise.notify(
            body if self.name in RAW_SERVICES else defused(body),
            title=f"htmdet: incident {record['event']}",
            notify_type="failure" if opened else "success",
            body_format="text",
        ):
            # apprise's own account of a failure may quote the URL.
            raise DeliveryError("it could not be reached, or refused the message")


def make_receiver(url: str) -> Receiver:
    if url.lower().startswith("http://"):
        return Webhook(url)
    apprise = import_extra("apprise", "notify")
    # apprise knows the https addresses of Slack, Discord and others, each of which wants its own JSON.
    if (plugin := apprise.Apprise.instantiate(url)) is not None:
        return Service(apprise, plugin)
    if url.lower().startswith("https://"):
        return Webhook(url)
    raise ConfigError("it is neither an http or https address nor a complete URL of a service of apprise's")


def fingerprint(url: str) -> str:
    """Tells a few receivers apart from one run to the next, and is too short to confirm a guessed secret."""
    without_login = url.partition("?")[0].rpartition("@")[2]
    return hashlib.sha256(without_login.encode(errors="replace")).hexdigest()[:4]


def in_words(record: Record) -> str:
    names = [name for name in (record["series"], ", ".join(map(str, record["channels"]))) if name]
    lines = [
        ": ".join([*names, record["reason"]]),
        f"Source: {record['source']}",
        f"Began: {record['onset']}",
    ]
    if record["ending"]:
        lines.append(f"Ended: {record['end']} ({record['ending']})")
    return "\n".join([*lines, f"Event: {record['id']}"])


def defused(text: str) -> str:
    """apprise leaves mentions and links live in Discord, Mattermost and others. A zero-width space breaks
    `@everyone` and `[text](address)` without being seen."""
    return re.sub(r"@|\](?=\()", "\\g<0>\N{ZERO WIDTH SPACE}", text)
