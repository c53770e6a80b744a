"""The gauges that htmdet serves for Prometheus to scrape."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from htmdet.errors import ConfigError

NAME_LABEL, REASON_LABEL = "htmdet_metric", "htmdet_reason"
FOR_EACH_SERIES = {
    "htmdet_score": "Anomaly score of the latest step, from 0 to 1.",
    "htmdet_alarm": "1 while an incident is open, and for at least --hold after an alarm.",
    "htmdet_incident": "1 while an incident is open, with its reason; then 0 until --hold is over.",
    "htmdet_warmup": "1 while the detector has seen too little to alarm.",
    "htmdet_expected": "The value that was foreseen for the latest step.",
    "htmdet_low": "The lower end of the latest step's usual range.",
    "htmdet_high": "The upper end of the latest step's usual range.",
}
FOR_THE_QUERY = {
    "htmdet_up": "1 if the latest attempt to read Prometheus worked.",
    "htmdet_last_step_timestamp_seconds": "The latest step read.",
    "htmdet_series": "Series that have a detector.",
}


class Sample(NamedTuple):
    gauge: str
    labels: dict[str, str]
    value: float


class _Gauges(Collector):
    def __init__(self, samples: Callable[[], Iterable[Sample]]) -> None:
        self._samples = samples

    def collect(self) -> Iterator[GaugeMetricFamily]:
        meanings = FOR_THE_QUERY | FOR_EACH_SERIES
        families = {gauge: GaugeMetricFamily(gauge, meaning) for gauge, meaning in meanings.items()}
        for gauge, labels, value in self._samples():
            families[gauge].add_sample(gauge, labels, value)
        return (family for family in families.values() if family.samples)


@contextmanager
def serving(address: str, samples: Callable[[], Iterable[Sample]]) -> Iterator[str]:
    """Serve on [HOST:]PORT, and give the URL. The host is loopback unless one is named."""
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and int(port) < 65_536):
        raise ConfigError(f"--listen takes PORT or HOST:PORT, not {address!r}")
    host = host or "127.0.0.1"
    registry = CollectorRegistry()
    registry.register(_Gauges(samples))
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), registry)
    except OSError as error:
        raise ConfigError(f"cannot listen on {host}:{port} ({error.strerror}): set --listen") from None
    try:
        yield f"http://{host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()


def is_own_output(labels: dict[str, str]) -> bool:
    """A broad query that matched these would make more of them at every step."""
    return labels.get("__name__") in FOR_EACH_SERIES


def exported_labels(labels: dict[str, str]) -> dict[str, str]:
    return {NAME_LABEL if name == "__name__" else name: value for name, value in labels.items()}
