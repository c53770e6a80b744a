"""Against a real Prometheus on loopback, and a scripted server for replies that a real one seldom gives."""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest
import requests

from htmdet import Detector, Fleet
from htmdet.cli import main
from htmdet.cli.prometheus import milliseconds
from htmdet.errors import ConfigError

DOCS = Path(__file__).parents[2] / "docs" / "prometheus.md"
SCRAPE_CONFIG, RULES = re.findall(r"```yaml\n(.*?)```", DOCS.read_text(), re.DOTALL)
COMMAND = [sys.executable, "-m", "htmdet", "prometheus"]
ODD_LABEL = 'é "quoted" \\ \n{x}'
STEPS = 12_000


@pytest.fixture(scope="module", autouse=True)
def prometheus_client(needs):
    try:
        import prometheus_client
    except ImportError:
        needs(False, 'install the "prometheus" extra')
    return prometheus_client


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return found


def fetch(url, **parameters):
    try:
        return requests.get(url, parameters, timeout=20)
    except requests.ConnectionError:
        return None


def once(url, query, *options, token=""):
    """The command, in this process to spare it the start-up."""
    command = [
        "htmdet",
        "prometheus",
        url,
        query,
        "--once",
        "--step",
        "1s",
        "--delay",
        "0",
        *map(str, options),
    ]
    with (
        mock.patch("sys.argv", command),
        mock.patch.dict(os.environ, HTMDET_PROMETHEUS_TOKEN=token),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ending,
    ):
        main()
    message = ending.value.code if isinstance(ending.value.code, str) else ""
    status = 1 if message else ending.value.code
    return subprocess.CompletedProcess(command, status, out.getvalue(), err.getvalue() + message)


@contextmanager
def following(folder, url, query, port, *options):
    command = [*COMMAND, url, query, "--step", "1s", "--delay", "1s", "--listen", str(port), *options]
    with open(folder / "out", "a") as out, open(folder / "err", "a") as err:
        process = subprocess.Popen(command, stdout=out, stderr=err)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def scraped(port, name):
    from prometheus_client.parser import text_string_to_metric_families

    reply = fetch(f"http://127.0.0.1:{port}/metrics")
    families = text_string_to_metric_families(reply.text if reply else "")
    return [sample for family in families for sample in family.samples if sample.name == name]


def gauge(port, name):
    return next((sample.value for sample in scraped(port, name)), None)


class Prometheus:
    """Holds `history`, one sample a second up to its start, and scrapes a live gauge and htmdet."""

    def __init__(self, folder, live_port):
        self.folder, self.port, self.exporter_port = folder, free_port(), free_port()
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
        written['live{instance="here",job="app"}'] = pd.Series(5.0, seconds)
        lines = [f"{key} {value!r} {t}" for key, series in written.items() for t, value in series.items()]
        (folder / "history").write_text("\n".join([*lines, "# EOF\n"]))
        (folder / "rules.yml").write_text(RULES)
        (folder / "prometheus.yml").write_text(
            "global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [rules.yml]\n"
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
    live.set(5)
    app, _ = prometheus_client.start_http_server(0, "127.0.0.1", registry)
    server = Prometheus(tmp_path_factory.mktemp("prometheus"), app.server_port)
    server.live = live
    try:
        server.start()
        yield server
    finally:
        server.stop()
        app.shutdown()


def assert_learnt_exactly(path, history):
    fleet = Fleet.load(path)
    assert set(fleet) == set(history)
    for key, series in history.items():
        expected = Detector()
        expected.run(series.to_numpy(), pd.to_datetime(series.index, unit="s", utc=True))
        assert fleet[key].to_bytes() == expected.to_bytes(), key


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


def test_a_live_anomaly_fires_the_documented_alert_after_an_outage(real, tmp_path):
    port, state = real.exporter_port, tmp_path / "state"
    arguments = tmp_path, real.url, "live", port, "--history", "4h", "--state", state
    with following(*arguments) as process:
        eventually(lambda: gauge(port, "htmdet_alarm") == 0)
        assert "in use by another process" in once(real.url, "live", "--state", state).stderr
        real.stop()
        eventually(lambda: gauge(port, "htmdet_up") == 0)
        real.start()
        eventually(lambda: gauge(port, "htmdet_up") == 1)
        real.live.set(500)
        (alert,) = eventually(lambda: real.ask('ALERTS{alertname="Anomaly",alertstate="firing"}'))
        assert alert["metric"].items() >= {"htmdet_metric": "live", "job": "app", "instance": "here"}.items()
        real.promtool("check", "metrics", text=fetch(f"http://127.0.0.1:{port}/metrics").text)
        process.terminate()
        assert process.wait(60) == 0
    with following(*arguments):
        eventually(lambda: gauge(port, "htmdet_up") == 1)
        assert gauge(port, "htmdet_alarm") == 1
    assert (tmp_path / "out").read_text().count("value 500  live{") == 1
    assert "will keep trying" in (tmp_path / "err").read_text()
    assert "Traceback" not in (tmp_path / "err").read_text()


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


class Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = dict(parse_qsl(urlsplit(self.path).query))
        self.server.authorizations.add(self.headers["Authorization"])
        if asked["query"] == "time()":
            status, body = 200, success([self.server.now, str(self.server.now)])
        else:
            status, body = self.server.answer(int(float(asked["start"])), int(float(asked["end"])))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def success(result, **more):
    return json.dumps({"status": "success", "data": {"result": result}, **more})


def failure(message):
    return json.dumps({"status": "error", "error": message})


def sawtooth(start, end, **labels):
    return {"metric": labels, "values": [[t, str(t % 7)] for t in range(start, end + 1)]}


@pytest.fixture
def scripted():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.now, server.authorizations = 1_700_000_000, set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.answer = lambda start, end: (200, success([sawtooth(start, end)]))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_heavy_pages_are_halved_and_widened_ones_trimmed(scripted, tmp_path):
    def answer(start, end):
        if end - start > 100:
            return (503, failure("timed out")) if start % 2 else (422, failure("too many samples"))
        return 200, success(
            [sawtooth(start - 3, end + 3), {"metric": {"a": "b"}, "histograms": []}], warnings=["w"]
        )

    scripted.answer = answer
    run = once(scripted.url, "q", "--history", "999", "--state", tmp_path / "state")
    seconds = np.arange(-999, 1) + scripted.now
    assert_learnt_exactly(tmp_path / "state", {"{}": pd.Series(seconds % 7, seconds)})
    assert run.stderr.count("native histograms") == run.stderr.count("Prometheus warns: w") == 1


def test_series_come_and_go_through_bad_replies(scripted, tmp_path):
    port, began = free_port(), scripted.now

    def advance(seconds, *entries):
        scripted.answer = lambda start, end: (200, success([sawtooth(start, end, **e) for e in entries]))
        scripted.now += seconds
        eventually(lambda: gauge(port, "htmdet_last_step_timestamp_seconds") == scripted.now - 1)
        return [sample.labels for sample in scraped(port, "htmdet_score")], gauge(port, "htmdet_series")

    scripted.answer = lambda *_: (502, "<html>")
    with following(tmp_path, scripted.url, "q", port, "--history", "10", "--forget", "1m") as process:
        eventually(lambda: "will keep trying" in (tmp_path / "err").read_text())
        assert f"serving http://127.0.0.1:{port}/" in (tmp_path / "err").read_text()
        assert advance(0) == ([], 0)
        odd, own = {"host": ODD_LABEL}, {"__name__": "htmdet_score"}
        assert advance(5, odd, {"__name__": "m"}, own) == ([odd, {"htmdet_metric": "m"}], 2)
        scripted.answer = lambda *_: (200, '{"status": "succ')
        scripted.now += 1
        eventually(lambda: gauge(port, "htmdet_up") == 0)
        assert advance(0, odd) == ([odd], 2)
        assert advance(70, odd) == ([odd], 1)
        assert process.poll() is None and scripted.now == began + 76


@pytest.mark.parametrize(
    ("userinfo", "token", "sent"),
    [
        ("", "s3cret\n", {"Bearer s3cret"}),
        ("me:s3cret@", "", {"Basic bWU6czNjcmV0"}),
        ("", "s3cret\nx", set()),
    ],
)
def test_secrets_are_sent_but_never_printed(scripted, userinfo, token, sent):
    scripted.answer = lambda *_: (401, failure(f"s3cret is wrong, as is {scripted.authorizations}\x1b[2J"))
    run = once(scripted.url.replace("//", "//" + userinfo), "q", token=token)
    assert run.returncode == 1 and run.stderr.splitlines()[-1].startswith("htmdet: error: ")
    assert not re.search("s3cret|bWU6czNjcmV0|\x1b", run.stdout + run.stderr)
    assert scripted.authorizations == sent


def test_a_state_is_never_mixed_with_another_query_or_replaced_when_damaged(scripted, tmp_path):
    state = tmp_path / "state"
    once(scripted.url, "q", "--history", "10", "--state", state)
    saved = state.read_bytes()
    assert "learnt with the query 'q'" in once(scripted.url, "other", "--state", state).stderr
    assert "learnt with --step 1s" in once(scripted.url, "q", "--state", state, "--step", "2s").stderr
    assert state.read_bytes() == saved
    state.write_bytes(saved[:-1])
    assert "truncated" in once(scripted.url, "q", "--state", state).stderr
    assert state.read_bytes() == saved[:-1]


def test_durations_are_those_of_prometheus():
    assert [milliseconds(text) for text in ("0", "90", "1h30m", "250ms", "2w")] == [
        0,
        9e4,
        5.4e6,
        250,
        1.2096e9,
    ]
    for text in "", "-1m", "1 m", "m", "1.5h", "5min", "99y":
        with pytest.raises(ConfigError, match="duration"):
            milliseconds(text)
