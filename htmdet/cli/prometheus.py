"""`htmdet prometheus`."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from htmdet.cli.stop import Stopped, deferring_signals
from htmdet.errors import ConfigError, StateError, import_extra

if TYPE_CHECKING:
    from htmdet.integrations.prometheus.watch import Watch

TOKEN_VARIABLE = "HTMDET_PROMETHEUS_TOKEN"
UNITS = {
    "ms": 1,
    "s": 1000,
    "m": 60_000,
    "h": 3_600_000,
    "d": 86_400_000,
    "w": 604_800_000,
    "y": 31_536_000_000,
}
TERM = re.compile(rf"(\d+)({'|'.join(UNITS)})")


def milliseconds(duration: str) -> int:
    """As Prometheus reads a duration: terms such as 1h30m, or a number of seconds."""
    terms = duration + "s" if duration.isdecimal() else duration
    if not terms or TERM.sub("", terms):
        raise ConfigError(f"{duration!r} is not a duration such as 30s, 5m, 1h30m or 21d")
    total = sum(int(count) * UNITS[unit] for count, unit in TERM.findall(terms))
    if total > 50 * UNITS["y"]:
        raise ConfigError(f"the duration {duration} is over 50 years")
    return total


def duration(explanation: str) -> Any:
    return typer.Option(metavar="DURATION", help=explanation)


def prometheus(
    url: Annotated[str, typer.Argument(help="The server, such as http://localhost:9090.")],
    query: Annotated[str, typer.Argument(help="PromQL. Each series that it returns gets a detector.")],
    step: Annotated[str, duration("Time between samples; no less than the scrape interval.")] = "1m",
    history: Annotated[str, duration("How far back to start learning.")] = "21d",
    state: Annotated[Path | None, typer.Option(help="Resume from this file, and save to it.")] = None,
    listen: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="Serve /metrics.")] = "127.0.0.1:9478",
    once: Annotated[bool, typer.Option("--once", help="Catch up and exit, serving nothing.")] = False,
    hold: Annotated[str, duration("How long htmdet_alarm stays at 1 after an alarm.")] = "5m",
    delay: Annotated[str, duration("Stay this far behind, so that slow scrapes have landed.")] = "15s",
    forget: Annotated[str, duration("Drop the detector of a series that has been gone this long.")] = "7d",
    max_series: Annotated[int, typer.Option(min=1, help="Stop rather than hold more series.")] = 20_000,
    timezone: Annotated[str, typer.Option(help="Whose hour of day the series follow.")] = "UTC",
    sensitivity: Annotated[str | None, typer.Option(help="As for detect.")] = None,
    alarms_per_day: Annotated[float | None, typer.Option(help="As for detect, for each series.")] = None,
) -> None:
    """Learn a query's history, follow it, print its incidents and serve its scores for scraping.

    A bearer token is taken from $HTMDET_PROMETHEUS_TOKEN.
    """
    import_extra("prometheus_client", "prometheus")
    from htmdet.integrations.prometheus.client import Client
    from htmdet.integrations.prometheus.exporter import Exporter
    from htmdet.integrations.prometheus.follow import Follower
    from htmdet.state.lock import owning
    from htmdet.write.incidents import describe

    given = {"sensitivity": sensitivity, "alarms_per_day": alarms_per_day}
    settings = {name: value for name, value in given.items() if value is not None}
    warn_once = lru_cache(tell)
    client = Client(url, os.environ.get(TOKEN_VARIABLE, ""), warn_once)
    spans, exporter = (
        (milliseconds(history), milliseconds(delay), milliseconds(forget)),
        Exporter(milliseconds(hold)),
    )
    with ExitStack() as stack:
        stack.enter_context(ending_on_signals(exit_code=130 if once else 0))
        if state:
            stack.enter_context(owning(state))
        watch = open_watch(state, query, milliseconds(step), timezone, settings)
        watch.fleet.max_keys = max_series
        follower = Follower(client, watch, *spans, state, typer.echo, warn_once, undisturbed)
        stack.callback(follower.save)
        if once:
            follower.catch_up()
            for incident in watch.incidents.close_all():
                typer.echo(describe(incident))
            tell(follower.summary())
        else:
            tell(f"serving {stack.enter_context(exporter.serving(listen))}")
            follower.follow(exporter, tell)


def open_watch(state: Path | None, query: str, step: int, timezone: str, settings: dict[str, Any]) -> "Watch":
    from htmdet.integrations.prometheus.watch import Watch
    from htmdet.models.fleet import Fleet

    fresh = Watch(Fleet(**settings), query, step, timezone)
    if not (state and state.exists()):
        return fresh
    saved = Watch.load(state)
    for name, differs in {
        f"the query {saved.query!r}": saved.query != query,
        f"--step {saved.step / 1000:g}s": saved.step != step,
        f"--timezone {saved.timezone}": saved.timezone != timezone,
        "other alarm settings": settings and saved.fleet.config.alarm != fresh.fleet.config.alarm,
    }.items():
        if differs:
            raise StateError(f"{state} was learnt with {name}: give the same, or another --state")
    return saved


@contextmanager
def ending_on_signals(exit_code: int) -> Iterator[None]:
    """SIGTERM, like Ctrl-C, breaks off a request or a wait at once."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (KeyboardInterrupt, Stopped):
        raise typer.Exit(exit_code) from None
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def undisturbed() -> Iterator[None]:
    with deferring_signals() as stop_if_asked:
        yield
        stop_if_asked()


def tell(message: str) -> None:
    typer.echo(f"htmdet: {message}", err=True)
