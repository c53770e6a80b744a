"""Against Prometheus, Alertmanager and VictoriaMetrics themselves, on loopback."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet
from tests.integrations.harness import (
    ODD_LABEL,
    assert_learnt_exactly,
    eventually,
    export_from_victoria,
    fetch,
    following,
    free_port,
    gauge,
    once,
    receiving,
    running,
    victoria_metrics,
    write_to_victoria,
)

DOCS = Path(__file__).parents[2] / "docs" / "prometheus.md"
SCRAPE_CONFIG, RULES = re.findall(r"```yaml\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)
STEPS = 12_000


@pytest.fixture(scope="module", autouse=True)
def prometheus_client(needs):
    try:
        import prometheus_client
    except ImportError:
        needs(False, 'install the "prometheus" extra')
    return prometheus_client


class Prometheus:
    """Holds `history`, one sample a second up to its start, and scrapes a live gauge and htmdet."""

    def __init__(self, folder, live_port):
        self.folder = folder
        self.port, self.exporter_port, self.alertmanager_port = free_port(), free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        seconds = np.arange(-STEPS, 0) + int(time.time())
        rng = np.random.default_rng(0)
        wave = pd.Series(np.sin(np.arange(STEPS) / 10) + rng.normal(0, 0.02, STEPS), seconds)
        self.history = {
            'load{host="steady"}': wave.mask(wave.index == seconds[9000], 50),
            'load{host="comes"}': wave.iloc[8000:],
            'load{host="goes"}': wave.iloc[:3000],
            'load{host="returns"}': wave.drop(seconds[2000:7000]),
            'load{host="nan"}': wave.mask(rng.random(STEPS) < 0.1).mask(rng.random(STEPS) < 0.01, np.inf),
            f"load{{host={json.dumps(ODD_LABEL)}}}": wave.iloc[-50:],
        }
        written = {key.replace("\\u00e9", "é"): series for key, series in self.history.items()}
        written['live{instance="here",job="app"}'] = pd.Series(500.0, seconds)
        lines = [f"{key} {value!r} {t}" for key, series in written.items() for t, value in series.items()]
        (folder / "history").write_text("\n".join([*lines, "# EOF\n"]))
        (folder / "rules.yml").write_text(RULES)
        (folder / "prometheus.yml").write_text(
            "global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [rules.yml]\n"
            + "alerting:\n  alertmanagers:\n"
            + f"    - static_configs: [targets: ['127.0.0.1:{self.alertmanager_port}']]\n"
            + SCRAPE_CONFIG.replace("9478", str(self.exporter_port))
            + "  - job_name: app\n    static_configs:\n"
            + f"      - {{targets: ['127.0.0.1:{live_port}'], labels: {{instance: here}}}}\n"
        )
        self.promtool("tsdb", "create-blocks-from", "openmetrics", "history", "data")

    def promtool(self, *arguments, text=None):
        return subprocess.run(
            ["promtool", *arguments], cwd=self.folder, input=text, capture_output=True, text=True, check=True
        ).stdout

    def start(self):
        # A short lookback, so that a query returns the samples of `history` and no repeats of them.
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--query.lookback-delta=900ms"]
        options += [f"--web.listen-address=127.0.0.1:{self.port}", "--log.level=error"]
        options += ["--rules.alert.resend-delay=1s"]
        self.process = subprocess.Popen(["prometheus", *options], cwd=self.folder)
        eventually(lambda: fetch(f"{self.url}/-/ready"))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def ask(self, query):
        return fetch(f"{self.url}/api/v1/query", query=query).json()["data"]["result"]


@pytest.fixture(scope="module")
def real(needs, tmp_path_factory, prometheus_client):
    needs(shutil.which("prometheus") and shutil.which("promtool"), "install prometheus and promtool")
    registry = prometheus_client.CollectorRegistry()
    live = prometheus_client.Gauge("live", "A gauge that tests set.", registry=registry)
    live.set(500)
    app, _ = prometheus_client.start_http_server(0, "127.0.0.1", registry)
    server = Prometheus(tmp_path_factory.mktemp("prometheus"), app.server_port)
    server.live = live
    try:
        server.start()
        yield server
    finally:
        server.stop()
        app.shutdown()


def test_history_past_the_point_limit_is_learnt_once_across_restarts(real, tmp_path):
    now = time.time()
    refusal = fetch(f"{real.url}/api/v1/query_range", query="load", start=now - STEPS, end=now, step=1)
    assert "11,000" in refusal.text
    options = "--history", "1d", "--state", tmp_path / "state"
    runs = [once(real.url, "load", *options, "--delay", delay) for delay in ("2h", "0", "1h", "0")]
    assert [run.returncode for run in runs] == [0] * 4, runs
    assert_learnt_exactly(tmp_path / "state", real.history)
    steady = real.history['load{host="steady"}']
    steady = steady.set_axis(pd.to_datetime(steady.index, unit="s"))
    alarms = steady.index[Detector().run(steady)["alarm"]]
    spike = alarms[alarms >= steady.idxmax()][0]
    assert re.search(f'^incident  {spike} to .* load{{host="steady"}}: ', runs[1].stdout, re.MULTILINE)
    assert all("learnt 0 samples" in run.stderr and not run.stdout for run in runs[2:])


@pytest.fixture
def pages(needs, real, tmp_path):
    """What Alertmanager sends to its receiver."""
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    needs(program, "install prometheus-alertmanager")
    (folder := tmp_path / "alertmanager").mkdir()
    with receiving() as pager:
        route = {
            "receiver": "pager",
            "group_by": ["alertname"],
            "group_wait": "0s",
            "group_interval": "300ms",
        }
        receivers = [{"name": "pager", "webhook_configs": [{"url": pager.url}]}]
        (folder / "config").write_text(json.dumps({"route": route, "receivers": receivers}))
        address = f"127.0.0.1:{real.alertmanager_port}"
        options = "--config.file=config", "--storage.path=data", f"--web.listen-address={address}"
        with running(folder, program, *options, "--cluster.listen-address=", cwd=folder):
            eventually(lambda: fetch(f"http://{address}/-/ready"))
            yield pager.received


def test_an_outage_pages_once_stays_firing_across_a_restart_and_resolves(real, pages, tmp_path):
    port, state, events = real.exporter_port, tmp_path / "state", tmp_path / "events"

    def scrapes(up):
        eventually(lambda: real.ask(f'count_over_time((up{{job="htmdet"}} == {up})[2s:500ms]) >= 4'))

    with receiving() as webhook:
        options = "--history", "4h", "--hold", "1s", "--state", state, "--events", events
        arguments = tmp_path, real.url, "live", port, *options, "--notify", webhook.url
        with following(*arguments) as process:
            eventually(lambda: gauge(port, "htmdet_alarm") == 0)
            assert gauge(port, "htmdet_low") <= gauge(port, "htmdet_expected") <= gauge(port, "htmdet_high")
            assert "in use by another process" in once(real.url, "live", "--state", state).stderr
            real.live.set(0)
            eventually(lambda: pages and webhook.received)
            real.promtool("check", "metrics", text=fetch(f"http://127.0.0.1:{port}/metrics").text)
            process.terminate()
            assert process.wait(60) == 0
        scrapes(up=0)
        with following(*arguments):
            eventually(lambda: gauge(port, "htmdet_up") == 1)
            scrapes(up=1)
            assert gauge(port, "htmdet_alarm") == 1  # well after --hold
            assert gauge(port, "htmdet_expected") == pytest.approx(500, rel=0.01)
            assert [page["status"] for page in pages] == ["firing"]
            real.live.set(500)
            eventually(lambda: len(pages) > 1 and len(webhook.received) > 1)
    assert [page["status"] for page in pages] == ["firing", "resolved"]
    (alert,) = pages[0]["alerts"]
    assert alert["labels"].items() >= {"htmdet_metric": "live", "job": "app", "instance": "here"}.items()
    assert alert["annotations"]["description"] == webhook.received[0]["reason"] != ""
    assert [event["event"] for event in webhook.received] == ["opened", "closed"]
    assert webhook.received == list(map(json.loads, events.read_text().splitlines()))
    assert "Traceback" not in (tmp_path / "err").read_text()


def test_victoria_metrics_gives_the_same_reading_and_its_padding_is_not_learnt(needs, tmp_path):
    needs(shutil.which("victoria-metrics"), "install victoria-metrics")
    with victoria_metrics(tmp_path) as url:
        seconds = np.arange(-3000, 300) + int(time.time())
        wave = pd.Series(np.random.default_rng(0).normal(500, 5, len(seconds)).round(1), seconds)
        wave.iloc[2000:2020] = 0
        write_to_victoria(url, "\n".join(f"web,host=a rate={x} {t}000000000" for t, x in wave.items()))
        export_from_victoria(url, "web_rate", len(wave))
        for name, parameters in ("plain", ""), ("uncached", "?nocache=1"):
            state, began = tmp_path / name, time.time()
            run = once(url + parameters, "web_rate", "--history", "2h", "--state", state)
            assert run.returncode == 0, run.stderr
            latest = Fleet.load(state).seen('web_rate{host="a"}')[0] // 10**9
            assert began - 32 < latest <= time.time() - 30
            assert_learnt_exactly(state, {'web_rate{host="a"}': wave.loc[:latest]})
            assert f"incident  {pd.Timestamp(seconds[2000], unit='s')} to " in run.stdout
        assert re.search("error: .*422.*unexpected token", once(url, "web_rate{").stderr)


def test_promtool_accepts_the_documented_rules_and_scrape_config(real):
    assert "2 rules found" in real.promtool("check", "config", "prometheus.yml")


def test_steps_that_cannot_be_evaluated_are_skipped(real, tmp_path):
    # The right side has two series, which a join refuses, for as long as "goes" lasts.
    query = 'load{host="steady"} + on () 0 * load{host=~"steady|goes"}'
    start = real.history['load{host="goes"}'].index[-5]
    run = once(
        real.url, query, "--history", str(int(time.time() - start) + 30), "--state", tmp_path / "state"
    )
    assert run.returncode == 0 and "skipping steps" in run.stderr
    assert_learnt_exactly(tmp_path / "state", {"{}": real.history['load{host="steady"}'].iloc[3000:]})


@pytest.mark.parametrize(
    ("path", "arguments", "cause"),
    [
        ("", ["load{"], "400.*parse error"),
        ("", ["load[5m]"], "400.*range vector"),
        ("/graph", ["load"], "404"),
        ("", ["load", "--max-series", "2"], "over the limit of 2.*--max-series"),
    ],
)
def test_a_refusal_is_the_last_line(real, path, arguments, cause):
    run = once(real.url + path, *arguments, "--history", "4h")
    assert run.returncode == 1 and "Traceback" not in run.stderr
    assert re.match(f"htmdet: error: .*{cause}", run.stderr.splitlines()[-1])
