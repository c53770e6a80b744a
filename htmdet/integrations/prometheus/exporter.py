"""The latest results, served for Prometheus to scrape."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from htmdet.errors import ConfigError
from htmdet.integrations.prometheus.watch import Status, Watch

NAME_LABEL = "htmdet_metric"


class Exporter(Collector):
    """Scrapes see only what `publish` last set aside, so they never wait for learning or catch it midway."""

    def __init__(self, hold: int) -> None:
        self.up = False
        self._hold = hold
        self._published: tuple[int | None, list[Status], int] = None, [], 0

    def publish(self, watch: Watch) -> None:
        # An alarm lasts one step. It is held, so that neither a scrape nor a rule evaluation can miss it.
        held_since = (watch.learnt_until or 0) - max(self._hold, watch.step)
        self._published = watch.learnt_until, list(watch.statuses.values()), held_since

    def collect(self) -> Iterator[GaugeMetricFamily]:
        until, statuses, held_since = self._published
        yield GaugeMetricFamily("htmdet_up", "1 if the latest attempt to read Prometheus worked.", self.up)
        if until is None:
            return
        yield GaugeMetricFamily("htmdet_last_step_timestamp_seconds", "The latest step read.", until / 1000)
        yield GaugeMetricFamily("htmdet_series", "Series that have a detector.", len(statuses))
        score = GaugeMetricFamily("htmdet_score", "Anomaly score of the latest step, from 0 to 1.")
        alarm = GaugeMetricFamily("htmdet_alarm", "1 if the series raised an alarm within --hold.")
        warmup = GaugeMetricFamily("htmdet_warmup", "1 while the detector has seen too little to alarm.")
        for status in statuses:
            labels = _exported_labels(status.labels)
            held = status.last_alarm is not None and status.last_alarm > held_since
            if status.time == until or held:
                alarm.add_sample(alarm.name, labels, held)
            if status.time == until and status.score is not None:
                score.add_sample(score.name, labels, status.score)
                warmup.add_sample(warmup.name, labels, status.warmup)
        yield from (score, alarm, warmup)

    @contextmanager
    def serving(self, address: str) -> Iterator[str]:
        """Serve on [HOST:]PORT, and give the URL. The host is loopback unless one is named."""
        host, _, port = address.rpartition(":")
        if not (port.isdecimal() and int(port) < 65_536):
            raise ConfigError(f"--listen takes PORT or HOST:PORT, not {address!r}")
        host = host or "127.0.0.1"
        registry = CollectorRegistry()
        registry.register(self)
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
    return labels.get("__name__") in ("htmdet_score", "htmdet_alarm", "htmdet_warmup")


def _exported_labels(labels: dict[str, str]) -> dict[str, str]:
    return {NAME_LABEL if name == "__name__" else name: value for name, value in labels.items()}
