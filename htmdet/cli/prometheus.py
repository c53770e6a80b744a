"""`htmdet prometheus`: its options."""

import os
import re
import sys
from typing import Annotated, Any

import typer

from htmdet.cli.options import Events, Names, Notify, RulesPath, SaveEvery, State, expanding, rule_options
from htmdet.errors import ConfigError, import_extra
lazy from htmdet.integrations.http import Endpoint
lazy from htmdet.stream.console import say
lazy from htmdet.stream.files import is_standard_output, refuse_overlap
lazy from htmdet.stream.options import RunOptions
lazy from htmdet.stream.runner import Runner
lazy from htmdet.stream.sinks.delivery import delivery_sinks
lazy from htmdet.stream.sinks.exporter import Exporter
lazy from htmdet.stream.sinks.terminal import Terminal
lazy from htmdet.stream.sources.prometheus import PrometheusSource, Query

TOKEN_VARIABLE = "HTMDET_PROMETHEUS_TOKEN"
HEADERS_VARIABLE = "HTMDET_PROMETHEUS_HEADERS"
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


@expanding("settings", rule_options)
def prometheus(
    url: Annotated[
        str, typer.Argument(help="The server, such as http://localhost:9090, with any ?parameters it needs.")
    ],
    query: Annotated[str, typer.Argument(help="PromQL. Each series that it returns gets a detector.")],
    *,
    step: Annotated[str, duration("Time between samples; no less than the scrape interval.")] = "1m",
    history: Annotated[str, duration("How far back to start learning.")] = "21d",
    listen: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="Serve /metrics.")] = "127.0.0.1:9478",
    once: Annotated[bool, typer.Option("--once", help="Catch up and exit, serving nothing.")] = False,
    hold: Annotated[str, duration("Least time that htmdet_alarm stays at 1 after an alarm.")] = "5m",
    delay: Annotated[str, duration("Stay this far behind, so that slow scrapes have landed.")] = "15s",
    forget: Annotated[str, duration("Drop the detector of a series that has been gone this long.")] = "7d",
    max_series: Annotated[int, typer.Option(min=1, help="Stop rather than hold more series.")] = 20_000,
    header: Annotated[
        Names, typer.Option(metavar="'NAME: VALUE'", help="Send this header. Repeat it for several.")
    ] = None,
    accept_partial: Annotated[
        bool, typer.Option("--accept-partial", help="Learn from responses that the server says lack data.")
    ] = False,
    state: State = None,
    save_every: SaveEvery = 300.0,
    settings: dict[str, Any],
    rules: RulesPath = None,
    events: Events = None,
    notify: Notify = None,
) -> None:
    """Learn a query's history, follow it, print its incidents and serve its scores for scraping.

    A bearer token is taken from $HTMDET_PROMETHEUS_TOKEN, and headers from $HTMDET_PROMETHEUS_HEADERS.
    """
    import_extra("prometheus_client", "prometheus")
    refuse_overlap({"--rules": rules, "--state": state, "--events": events})
    endpoint = Endpoint(url, [*headers_from_environment(), *(header or ())])
    spans = milliseconds(step), milliseconds(history), milliseconds(delay), milliseconds(forget)
    asked, held = Query(query, *spans, max_series, once, accept_partial), milliseconds(hold)
    terminal = Terminal(sys.stderr if is_standard_output(events) else sys.stdout, at_once=not once)
    sinks = [terminal, *delivery_sinks(events, notify or (), query)]
    with Runner(PrometheusSource.name, RunOptions(state, save_every, settings, rules)) as runner:
        source = PrometheusSource(endpoint, asked, runner)
        exit_code = runner.run(source, sinks if once else [*sinks, Exporter(source, listen, held)])
    if once:
        say(source.summary)
    raise typer.Exit(exit_code)


def headers_from_environment() -> list[str]:
    lines = [line for line in os.environ.get(HEADERS_VARIABLE, "").splitlines() if line.strip()]
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ConfigError("the token holds a space or a character that a header cannot")
    return lines + [f"Authorization: Bearer {token}"] * bool(token)
