"""Commands and servers on loopback, for the tests of Prometheus and of delivery."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryFile
from unittest import mock

import pandas as pd
import pytest
import requests

from htmdet import Detector, Fleet
from htmdet.cli import main

HTMDET = [sys.executable, "-m", "htmdet"]
ODD_LABEL = 'é "quoted" \\ \n{x}'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def fetch(url, **parameters):
    try:
        return requests.get(url, parameters, timeout=20)
    except requests.ConnectionError:
        return None


def htmdet(*arguments, **environment):
    """The command, in this process to spare it the start-up."""
    command = ["htmdet", *map(str, arguments)]
    with TemporaryFile("w+", encoding="utf-8") as out, TemporaryFile("w+", encoding="utf-8") as err:
        with (
            mock.patch("sys.argv", command),
            mock.patch.dict(os.environ, environment),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ending,
        ):
            main()
        out.seek(0)
        err.seek(0)
        message = ending.value.code if isinstance(ending.value.code, str) else ""
        status = 1 if message else ending.value.code
        return subprocess.CompletedProcess(command, status, out.read(), err.read() + message)


def once(url, query, *options, **environment):
    return htmdet("prometheus", url, query, "--once", "--step", "1s", "--delay", "0", *options, **environment)


@contextmanager
def running(folder, *command, **options):
    """Its output is appended to the files `out` and `err`."""
    with open(folder / "out", "a") as out, open(folder / "err", "a") as err:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err, **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


def following(folder, url, query, port, *options):
    fast = "--step", "1s", "--delay", "1s"
    return running(folder, *HTMDET, "prometheus", url, query, *fast, "--listen", port, *options)


def scraped(port, name):
    from prometheus_client.parser import text_string_to_metric_families

    reply = fetch(f"http://127.0.0.1:{port}/metrics")
    families = text_string_to_metric_families(reply.text if reply else "")
    return [sample for family in families for sample in family.samples if sample.name == name]


def gauge(port, name):
    return next((sample.value for sample in scraped(port, name)), None)


def assert_learnt_exactly(path, history):
    fleet = Fleet.load(path)
    assert set(fleet) == set(history)
    for key, series in history.items():
        expected = Detector()
        expected.run(series.to_numpy(), pd.to_datetime(series.index, unit="s", utc=True))
        assert fleet[key].to_bytes() == expected.to_bytes(), key


class Quiet(BaseHTTPRequestHandler):
    def reply(self, status, body="", headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, port=0):
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def receiving(port=0):
    """A webhook. It keeps in `received` the JSON that it takes, which is when `answer(json)` gives 200."""

    received = []

    class Webhook(Quiet):
        def do_POST(self):
            posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.latest = self
            status, *headers = getattr(self.server, "answer", lambda _: [200])(posted)
            if status == 200:
                received.append(posted)
            self.reply(status, "", *headers)

    with serving(Webhook, port) as server:
        server.received = received
        yield server


@contextmanager
def victoria_metrics(folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = f"-storageDataPath={folder / 'victoria'}", f"-httpListenAddr=127.0.0.1:{port}"
    with running(folder, "victoria-metrics", *options, "-retentionPeriod=100y", "-loggerLevel=ERROR"):
        eventually(lambda: fetch(f"{url}/health"))
        yield url


def write_to_victoria(url, lines):
    requests.post(f"{url}/write", lines, timeout=20).raise_for_status()


def export_from_victoria(url, selector, samples):
    """Once that many samples can be searched."""

    def export():
        fetch(f"{url}/internal/force_flush")
        reply = fetch(f"{url}/api/v1/export", end=int(time.time()) + 3600, **{"match[]": selector})
        found = list(map(json.loads, reply.text.splitlines()))
        return sum(len(series["values"]) for series in found) == samples and found

    return eventually(export, 60)
