"""--events and --notify, through `htmdet detect`, with receivers on loopback."""

import io
import json
import subprocess
import threading
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from htmdet.integrations.notify import outbox
from htmdet.stream.checkpoint import load_checkpoint
from htmdet.stream.sinks import notify
from tests.integrations.harness import HTMDET, eventually, free_port, htmdet, receiving, running

KEY = '<!channel> @everyone [x](y) "東京" <b>'
HISTORY, OUTAGES = 3000, [2500, 3100, 3500, 3900]
TIMES = pd.date_range("2024-01-01", periods=4200, freq="5min", tz="UTC")


def rows(start, stop, header=True):
    values = np.random.default_rng(0).normal(500, 5, len(TIMES)).round(1)
    for number, outage in enumerate(OUTAGES, 1):
        values[outage : outage + 10] = 500 + 400 * number * (-1) ** number
    table = pd.DataFrame({"time": TIMES, "host": KEY, "load": values})
    return table[start:stop].to_csv(index=False, header=header)


@pytest.fixture
def detect(tmp_path, monkeypatch):
    """Score the rows up to `stop`, with the same state each time."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(outbox, "RETRY_SECONDS", [0.01])

    def run(stop, *options, state=True, patience=30, **environment):
        monkeypatch.setattr(notify, "PATIENCE_SECONDS", patience)
        (tmp_path / "in.csv").write_text(rows(0, stop), "utf-8")
        options = *options, *["--state", "state"] * state
        return htmdet("detect", "in.csv", "--key", "host", "--out", "out.csv", *options, **environment)

    return run


def read_events(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


def outline(events):
    return [(event["event"], TIMES.get_loc(event["start"])) for event in events]


def expected(outages):
    return [(kind, outage) for outage in outages for kind in ("opened", "closed")]


def test_an_event_names_its_series_and_gives_the_figures(detect, tmp_path):
    detect(HISTORY, "--events", "events", state=False)
    detect(HISTORY, "--events", "events", state=False)
    opened, closed = read_events(tmp_path / "events")
    assert opened["id"] != closed["id"] and opened["incident"] == closed["incident"]
    assert (opened["source"], opened["series"], opened["labels"]) == ("in.csv", KEY, {"host": KEY})
    assert opened["time"] == opened["start"] == closed["start"] == TIMES[OUTAGES[0]].isoformat()
    assert opened["value"] == 100 and 450 < opened["low"] < opened["expected"] < opened["high"] < 550
    assert (opened["end"], opened["ending"], closed["ending"]) == (None, None, "recovered")
    assert TIMES[OUTAGES[0] + 9].isoformat() <= closed["end"] < closed["time"]


def test_events_are_written_once_though_the_state_falls_behind_them(detect, tmp_path):
    detect(OUTAGES[0] + 5, "--events", "events")
    saved = (tmp_path / "state").read_bytes()
    detect(3700, "--events", "events")
    # As a kill would leave them: the state not yet saved, and the last event half written.
    (tmp_path / "state").write_bytes(saved)
    (tmp_path / "events").write_bytes((tmp_path / "events").read_bytes()[:-30])
    detect(len(TIMES), "--events", "events")
    detect(len(TIMES), "--events", "whole", state=False)
    assert outline(read_events(tmp_path / "events")) == expected(OUTAGES)
    assert read_events(tmp_path / "events") == read_events(tmp_path / "whole")


def test_events_have_standard_output_to_themselves():
    command = [*HTMDET, "detect", "-", "--events", "-"]
    run = subprocess.run(command, input=rows(0, HISTORY).encode(), capture_output=True, check=True)
    assert outline(map(json.loads, run.stdout.splitlines())) == expected(OUTAGES[:1])


@pytest.mark.parametrize(("columns", "start"), [(["time"], "2024-01-09T16:20:00"), ([], OUTAGES[0] + 1)])
def test_an_event_invents_neither_a_zone_nor_a_time(tmp_path, columns, start):
    table = pd.read_csv(io.StringIO(rows(0, HISTORY).replace("+00:00", "")))
    table[[*columns, "load"]].to_csv(tmp_path / "in.csv", index=False)
    htmdet("detect", tmp_path / "in.csv", "--events", tmp_path / "events")
    opened = read_events(tmp_path / "events")[0]
    assert (opened["start"], opened["series"], opened["labels"]) == (start, None, {})


def test_history_notifies_nobody_and_later_rows_notify_everyone(detect, tmp_path):
    with receiving() as first, receiving() as second:
        urls = {"HTMDET_NOTIFY": f"{first.url} {second.url}"}
        assert "notified nobody of 1 incident" in detect(HISTORY, "--events", "events", **urls).stderr
        assert not first.received
        for stop in OUTAGES[1] + 5, len(TIMES), len(TIMES):
            detect(stop, "--events", "events", **urls)
    assert first.received == second.received == read_events(tmp_path / "events")[2:]
    assert outline(first.received) == expected(OUTAGES[1:])


def test_events_wait_for_a_dead_receiver_within_the_bound_and_no_secret_shows(detect, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 4)
    url = f"http://me:s3cret-1@127.0.0.1:{(port := free_port())}/s3cret-2/?key=s3cret-3"
    detect(HISTORY)
    with receiving() as healthy:
        run = detect(len(TIMES), "--notify", url, "--notify", healthy.url, patience=2)
        assert run.returncode == 0 and "dropping the oldest" in run.stderr
        assert "4 events not sent" in run.stderr
        assert "s3cret" not in run.stdout + run.stderr + repr(load_checkpoint(tmp_path / "state").notes)
        with receiving(port) as revived:
            for _ in range(2):
                detect(len(TIMES), "--notify", healthy.url, "--notify", url)
    assert outline(revived.received) == expected(OUTAGES[2:]) == outline(healthy.received)[-4:]
    assert len({event["id"] for event in healthy.received}) == len(healthy.received)
    assert revived.latest.path == "/s3cret-2/?key=s3cret-3"
    assert revived.latest.headers["Authorization"] == "Basic bWU6czNjcmV0LTE="


def test_a_mended_url_takes_over_what_waited(detect):
    detect(HISTORY)
    with receiving() as webhook:
        webhook.answer = lambda _: [404]
        detect(len(TIMES), "--notify", webhook.url, patience=0.2)
        with receiving() as mended:
            detect(len(TIMES), "--notify", mended.url)
    assert outline(mended.received) == expected(OUTAGES[1:])


def test_failures_are_retried_in_order_and_a_rejected_event_blocks_no_other(detect):
    detect(HISTORY)
    with receiving() as webhook:
        answers = iter([[500], [302, {"Location": webhook.url}], [429, {"Retry-After": "0"}], [200], [400]])
        webhook.answer = lambda _: next(answers, [200])
        run = detect(len(TIMES), "--notify", webhook.url)
    assert outline(webhook.received) == [("opened", OUTAGES[1]), *expected(OUTAGES[2:])]
    assert run.stderr.count("will keep trying") == run.stderr.count("rejected the event") == 1


def test_a_hung_receiver_stalls_nothing_and_a_kill_loses_no_event(tmp_path):
    state, scores, answering = tmp_path / "state", tmp_path / "scores.csv", threading.Event()

    def feed(process, text, total):
        process.stdin.write(text.encode())
        process.stdin.flush()
        eventually(lambda: scores.exists() and scores.read_bytes().count(b"\n") == total + 1)

    def saved(part):
        return load_checkpoint(state).notes.parts[part] if state.exists() else {}

    with receiving() as webhook:
        webhook.answer = lambda _: [200 if answering.wait(120) else 500]
        command = *HTMDET, "detect", "-", "--key", "host", "--state", state, "--out", scores
        command += "--save-every", 9999, "--notify", webhook.url
        with running(tmp_path, *command, stdin=subprocess.PIPE) as process:
            feed(process, rows(0, HISTORY), HISTORY)
            eventually(lambda: saved("table").get("caught_up"))
            feed(process, rows(HISTORY, OUTAGES[2] + 5, header=False), OUTAGES[2] + 5)
            eventually(lambda: [len(queue) for queue in saved("notify")["waiting"].values()] == [3])
            eventually(lambda: hasattr(webhook, "latest"))
        answering.set()
        eventually(lambda: webhook.received)  # what was on its way at the kill, and so comes twice
        with running(tmp_path, *command, stdin=subprocess.PIPE) as process:
            process.communicate(rows(OUTAGES[2], len(TIMES)).encode())
    assert len(distinct := {event["id"]: event for event in webhook.received}) < len(webhook.received)
    assert outline(distinct.values()) == expected(OUTAGES[1:])


@pytest.fixture
def apprise(needs):
    needs(find_spec("apprise"), 'install the "notify" extra')


def test_a_service_gets_words_in_which_a_key_mentions_nobody(apprise, detect):
    detect(HISTORY)
    with receiving() as program, receiving() as page, receiving() as chat:
        urls = program.url.replace("http", "json"), chat.url.replace("http", "mmost") + "/token"
        urls += (page.url.replace("http", "json") + "?format=html",)
        detect(OUTAGES[2], *(f"--notify={url}" for url in urls))
    assert [message["type"] for message in program.received] == ["failure", "success"]
    assert program.received[0]["message"].startswith(f"{KEY}: ")
    assert "&lt;b&gt;" in page.received[0]["message"] and "<b>" not in page.received[0]["message"]
    text = chat.received[0]["text"]
    assert "@everyone" not in text and "](" not in text and KEY in text.replace("\N{ZERO WIDTH SPACE}", "")


@pytest.mark.parametrize("url", ["s3cret", "nosuch://s3cret", "http://me:s3cret@", "tgram://s3cret"])
def test_a_wrong_url_is_refused_and_not_shown(apprise, detect, tmp_path, url):
    run = detect(10, "--notify", url)
    assert run.returncode == 1 and "error: --notify: " in run.stderr and "s3cret" not in run.stderr
    assert not (tmp_path / "state").exists()
