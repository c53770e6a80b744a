"""Against a scripted server, for replies that a real one seldom gives."""

import json
import re
import shutil
import threading
import time
from email.utils import formatdate
from importlib.util import find_spec
from pathlib import Path
from random import Random
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest

from htmdet import Fleet
from htmdet.cli.prometheus import milliseconds
from htmdet.errors import ConfigError
from htmdet.integrations.prometheus.pages import FIRST_PAGE_POINTS
from htmdet.stream.checkpoint import load_checkpoint
from htmdet.stream.runner import Runner
from tests.integrations.harness import (
    ODD_LABEL,
    Quiet,
    assert_learnt_exactly,
    eventually,
    following,
    free_port,
    gauge,
    htmdet,
    once,
    receiving,
    scraped,
    serving,
)
from tests.state.v1.streams import LEARNT, TIMES, traffic

NOW = 1_700_000_000


@pytest.fixture(autouse=True)
def prometheus_client(needs):
    needs(find_spec("prometheus_client"), 'install the "prometheus" extra')


class Scripted(Quiet):
    def do_GET(self):
        asked = dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append((asked, self.headers))
        if asked["query"] == "time()":
            self.reply(200, success([self.server.now, str(self.server.now)]))
        else:
            self.reply(*self.server.answer(int(float(asked["start"])), int(float(asked["end"]))))


def success(result, **more):
    return json.dumps({"status": "success", "data": {"result": result}, **more})


def failure(message):
    return json.dumps({"status": "error", "error": message})


def sawtooth(start, end, **labels):
    return {"metric": labels, "values": [[t, str(t % 7)] for t in range(start, end + 1)]}


def level(start, end, down=(), **labels):
    """About 500, but 0 in the seconds `down`."""
    values = [[t, "0" if t in down else str(Random(t).gauss(500, 5))] for t in range(start, end + 1)]
    return {"metric": labels, "values": values}


def assert_learnt_sawtooth(state, seconds):
    assert_learnt_exactly(state, {"{}": pd.Series(np.array(seconds) % 7, seconds)})


def read_events(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.fixture
def scripted():
    with serving(Scripted) as server:
        server.now, server.requests = NOW, []
        server.answer = lambda start, end: (200, success([sawtooth(start, end)]))
        yield server


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(Runner, "sleep", lambda _, seconds: asked.append(seconds))
    return (asked := [])


def test_heavy_pages_are_halved_and_widened_ones_trimmed(scripted, tmp_path):
    def answer(start, end):
        if end - start > 100:
            return (503, failure("timed out")) if start % 2 else (422, failure("too many samples"))
        result = [sawtooth(start - 3, end + 3), {"metric": {"a": "b"}, "histograms": []}]
        return 200, success(result, warnings=["PromQL info: not a counter"])

    scripted.answer = answer
    run = once(scripted.url, "q", "--history", "999", "--state", tmp_path / "state")
    assert_learnt_sawtooth(tmp_path / "state", range(NOW - 999, NOW + 1))
    assert run.stderr.count("native histograms") == run.stderr.count("Prometheus warns: PromQL info") == 1


def lacking(start, end, **sign):
    return 200, success([{"metric": {}, "values": [[t, "-99"] for t in range(start, end + 1)]}], **sign)


FAILURES = {
    "thanos": lambda start, end: lacking(start, end, warnings=["receive series: store is down"]),
    "victoria": lambda start, end: lacking(start, end, isPartial=True),
    "422": lambda start, end: (422, failure("found duplicate series")),
}


def failing(bad, how):
    def answer(start, end):
        if start < bad.stop and bad.start <= end:
            return FAILURES[how](start, end)
        return 200, success([sawtooth(start, end)])

    return answer


@pytest.mark.parametrize("how", FAILURES)
def test_past_steps_that_keep_failing_are_left_out_in_few_requests(scripted, tmp_path, how):
    scripted.answer = failing(bad := range(NOW - 9900, NOW - 77), how)
    run = once(scripted.url, "q", "--history", "9999", "--state", tmp_path / "state")
    assert run.returncode == 0 and "skipping steps" in run.stderr
    assert_learnt_sawtooth(tmp_path / "state", [t for t in range(NOW - 9999, NOW + 1) if t not in bad])
    assert len(scripted.requests) < 70


@pytest.mark.parametrize("how", FAILURES)
def test_a_failure_that_is_still_going_on_skips_nothing(scripted, tmp_path, how):
    arguments, good = (scripted.url, "q", "--history", "99", "--state", tmp_path / "state"), scripted.answer
    once(*arguments)
    scripted.now, scripted.answer = NOW + 50, failing(range(NOW + 20, NOW + 999), how)
    run = once(*arguments)
    assert run.returncode == 1 and re.search("error: .*(partial response|duplicate series)", run.stderr)
    scripted.answer = good
    assert once(*arguments).returncode == 0
    assert_learnt_sawtooth(tmp_path / "state", range(NOW - 99, NOW + 51))


def test_partial_responses_are_learnt_when_asked_for(scripted, tmp_path):
    scripted.answer = FAILURES["thanos"]
    run = once(scripted.url, "q", "--history", "9", "--accept-partial")
    assert "store is down" in run.stderr and "learnt 10 samples" in run.stderr


@pytest.mark.parametrize(
    ("status", "header", "wait"),
    [(429, "7", 7), (503, "7", 7), (429, "date", 60), (429, None, 1), (429, "soon", 1)],
)
def test_a_throttled_request_is_repeated_after_the_wait_asked_for(
    scripted, tmp_path, waits, status, header, wait
):
    header, good = formatdate(time.time() + 60, usegmt=True) if header == "date" else header, scripted.answer
    throttled = status, "slow down", {"Retry-After": header} if header else {}
    scripted.answer = lambda *span: throttled if len(scripted.requests) % 2 == 0 else good(*span)
    assert once(scripted.url, "q", "--history", "99", "--state", tmp_path / "state").returncode == 0
    assert_learnt_sawtooth(tmp_path / "state", range(NOW - 99, NOW + 1))
    assert len(waits) > 1 and wait * 0.5 < waits[0] <= wait


def test_once_gives_up_on_a_server_that_throttles_for_good(scripted, waits):
    scripted.answer = lambda *_: (429, "too many outstanding requests")
    assert once(scripted.url, "q").stderr.endswith("answered 429: too many outstanding requests")
    assert waits == [1, 2, 4, 8]


def test_headers_and_parameters_go_with_every_request_and_are_never_shown_or_saved(scripted, tmp_path):
    url, state = f"{scripted.url}?partial_response=false&authKey=s3cret%2F1", tmp_path / "state"
    arguments = url, "q", "--history", "9", "--header", "X-Scope-OrgID: team", "--state", state
    headers = {"HTMDET_PROMETHEUS_HEADERS": "X-Key: s3cret-2\n\nX-Other: 3\n"}
    assert once(*arguments, **headers).returncode == 0
    sent = {
        (q["partial_response"], q["authKey"], h["X-Scope-OrgID"], h["X-Key"]) for q, h in scripted.requests
    }
    assert sent == {("false", "s3cret/1", "team", "s3cret-2")}
    scripted.answer = lambda *_: (401, "no org id for\ns3cret%2F1, s3cret/1 or s3cret-2\n")
    run = once(*arguments, **headers)
    assert run.stderr.endswith(f"{scripted.url} answered 401: no org id for <secret>, <secret> or <secret>")
    assert "s3cret" not in run.stderr + repr(load_checkpoint(state).notes)


def test_headers_do_not_follow_a_redirect_to_another_server(scripted):
    class Redirecting(Quiet):
        def do_GET(self):
            self.reply(302, "", {"Location": scripted.url + self.path})

    with serving(Redirecting) as front:
        assert once(front.url, "q", "--history", "9", "--header", "X-Key: s3cret").returncode == 0
    assert {headers["X-Key"] for _, headers in scripted.requests} == {None}


@pytest.mark.parametrize(
    ("parameters", "options", "cause"),
    [
        ("?step=5", [], "must not set step="),
        ("", ["--header", "s3cret"], "such as 'X-Scope-OrgID: team'"),
        ("", ["--header", "A: s3cret\r\nB: c"], "one line"),
        ("", ["--direction", "sideways"], "direction"),
        ("", ["--state", "same", "--events", "same"], "--events would overwrite --state"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(scripted, parameters, options, cause):
    run = once(scripted.url + parameters, "q", *options)
    assert run.returncode == 1 and cause in run.stderr and "s3cret" not in run.stderr
    assert not scripted.requests


def test_series_come_and_go_through_bad_replies(scripted, tmp_path):
    port, began = free_port(), scripted.now

    def advance(seconds, *entries):
        scripted.answer = lambda start, end: (200, success([sawtooth(start, end, **e) for e in entries]))
        scripted.now += seconds
        eventually(lambda: gauge(port, "htmdet_last_step_timestamp_seconds") == scripted.now - 1)
        assert gauge(port, "htmdet_up") == 1
        return [sample.labels for sample in scraped(port, "htmdet_score")], gauge(port, "htmdet_series")

    scripted.answer = lambda *_: (502, "<html>")
    with following(tmp_path, scripted.url, "q", port, "--history", "10", "--forget", "1m") as process:
        eventually(lambda: "will keep trying" in (tmp_path / "err").read_text())
        assert f"serving http://127.0.0.1:{port}/" in (tmp_path / "err").read_text()
        assert advance(0) == ([], 0)
        odd, own = {"host": ODD_LABEL}, {"__name__": "htmdet_score"}
        assert advance(5, odd, {"__name__": "m"}, own) == ([odd, {"htmdet_metric": "m"}], 2)
        for bad in lambda *_: (200, '{"status": "succ'), FAILURES["422"], FAILURES["thanos"]:
            scripted.answer = bad
            scripted.now += 1
            eventually(lambda: gauge(port, "htmdet_up") == 0)
            assert advance(0, odd) == ([odd], 2)
        assert advance(70, odd) == ([odd], 1)
        assert process.poll() is None and scripted.now == began + 78


def test_the_alarm_holds_through_an_outage_and_ends_with_it_or_with_the_series(scripted, tmp_path):
    port, down = free_port(), range(NOW + 10, NOW + 400)

    def answer(start, end):
        return 200, success(
            [level(start, end, down, host="a"), level(start, min(end, NOW + 100), down, host="b")]
        )

    def at(second, name="htmdet_alarm"):
        scripted.now = NOW + second + 1
        eventually(lambda: gauge(port, "htmdet_last_step_timestamp_seconds") == NOW + second)
        return {sample.labels["host"]: sample.value for sample in scraped(port, name)}

    scripted.answer = answer
    options = "--history", "2h", "--hold", "1m", "--events", tmp_path / "events"
    with following(tmp_path, scripted.url, "q", port, *options):
        assert at(0) == {"a": 0, "b": 0} and not scraped(port, "htmdet_incident")
        assert at(120) == {"a": 1, "b": 1}
        assert at(399) == at(399, "htmdet_incident") == {"a": 1}
        assert (
            400
            < at(399, "htmdet_low")["a"]
            < at(399, "htmdet_expected")["a"]
            < at(399, "htmdet_high")["a"]
            < 600
        )
        reason = scraped(port, "htmdet_incident")[0].labels["htmdet_reason"]
        assert at(800) == {"a": 0} and not scraped(port, "htmdet_incident")
    events = read_events(tmp_path / "events")
    endings = [(event["labels"]["host"], event["ending"]) for event in events]
    assert endings == [("a", None), ("b", None), ("b", "gone"), ("a", "recovered")]
    assert reason == events[0]["reason"] and events[0]["time"] == "2023-11-14T22:13:30+00:00"


def test_a_signal_breaks_off_a_request_and_keeps_what_was_learnt(scripted, tmp_path):
    asked, over, good = threading.Event(), threading.Event(), scripted.answer

    def answer(start, end):
        if NOW - 90 < start < NOW:
            asked.set()
            over.wait()
        return good(start, end)

    scripted.answer, state = answer, tmp_path / "state"
    with following(
        tmp_path, scripted.url, "q", free_port(), "--history", "99", "--delay", "0", "--state", state
    ) as process:
        try:
            eventually(asked.is_set)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            over.set()
    assert_learnt_sawtooth(state, range(NOW - 99, NOW - 99 + FIRST_PAGE_POINTS))


def test_no_data_alarms_on_the_series_that_a_rules_file_names(scripted, tmp_path):
    def answer(start, end):
        return 200, success([level(start, min(end, NOW - 300), host=host) for host in "ab"])

    scripted.answer = answer
    (tmp_path / "rules.toml").write_text("""[[rule]]\nkey = '*host="b"*'\nno_data = "2min"\n""")
    run = once(
        scripted.url,
        "q",
        "--history",
        "1h",
        "--rules",
        tmp_path / "rules.toml",
        "--events",
        tmp_path / "events",
    )
    assert "learnt 6,602 samples" in run.stderr
    (event,) = read_events(tmp_path / "events")
    assert event["series"] == '{host="b"}' and event["value"] is None
    assert pd.Timestamp(event["time"]).timestamp() == pytest.approx(NOW - 180, abs=1)


def test_only_what_is_recent_or_still_going_on_is_notified(scripted, tmp_path):
    starts = [NOW - 600, NOW - 5, NOW + 1000, NOW + 7000]
    down = {start + second for start in starts for second in range(10)}
    scripted.answer = lambda start, end: (200, success([level(start, end, down)]))
    with receiving() as webhook:
        for scripted.now in NOW, NOW + 8000:
            options = "--state", tmp_path / "state", "--events", tmp_path / "events", "--notify", webhook.url
            run = once(scripted.url, "q", "--history", "2h", *options)
            assert "notified nobody of 1 incident in the history" in run.stderr
    events = read_events(tmp_path / "events")
    assert [pd.Timestamp(event["start"]).timestamp() for event in events[::2]] == starts
    assert [event["id"] for event in webhook.received] == [events[at]["id"] for at in (2, 3, 6, 7)]


@pytest.mark.parametrize(
    ("userinfo", "token", "sent"),
    [
        ("", "s3cret\n", {"Bearer s3cret"}),
        ("me:s3cret@", "", {"Basic bWU6czNjcmV0"}),
        ("", "s3cret\nx", set()),
    ],
)
def test_secrets_are_sent_but_never_printed(scripted, userinfo, token, sent):
    def authorizations():
        return {headers["Authorization"] for _, headers in scripted.requests}

    scripted.answer = lambda *_: (401, failure(f"s3cret is wrong, as is {authorizations()}\x1b[2J"))
    run = once(scripted.url.replace("//", "//" + userinfo), "q", HTMDET_PROMETHEUS_TOKEN=token)
    assert run.returncode == 1 and run.stderr.splitlines()[-1].startswith("htmdet: error: ")
    assert not re.search("s3cret|bWU6czNjcmV0|\x1b", run.stdout + run.stderr)
    assert authorizations() == sent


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


def test_rules_given_with_a_state_change_it_and_keep_what_it_learnt(scripted, tmp_path):
    state = tmp_path / "state"
    once(scripted.url, "q", "--history", "10", "--state", state)
    run = once(scripted.url, "q", "--state", state, "--sensitivity", "low", "--direction", "up")
    assert "keeps what it has learnt" in run.stderr and "learnt 0 samples, 1 series" in run.stderr
    assert Fleet.load(state)["{}"].config.alarm == Fleet(sensitivity="low", direction="up").config.alarm


def test_a_state_of_the_first_release_keeps_its_position_series_and_zone(scripted, tmp_path):
    def answer(start, end):
        result = []
        for seed, host in enumerate("ab", 1):
            values = [[t, str(x)] for t, x in zip(seconds, traffic(seed), strict=True) if start <= t <= end]
            result.append({"metric": {"__name__": "requests", "host": host}, "values": values})
        return 200, success(result)

    seconds = [int(stamp.timestamp()) for stamp in TIMES]
    state = shutil.copy(Path(__file__).parents[1] / "state/v1/prometheus.htmdet", tmp_path)
    scripted.now, scripted.answer = seconds[-1] + 60, answer
    options = "--once", "--step", "15m", "--state", state, "--events", tmp_path / "events"
    run = htmdet("prometheus", scripted.url, "requests", *options)
    assert f"learnt {2 * (len(TIMES) - LEARNT)} samples, 2 series" in run.stderr
    opened = [
        (each["labels"]["host"], each["time"]) for each in read_events(tmp_path / "events") if not each["end"]
    ]
    assert opened == [(host, "2024-01-23T13:00:00+01:00") for host in "ab"]
    assert Fleet.load(state)['requests{host="a"}'].config.timezone == "Europe/Berlin"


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
