"""`htmdet detect -` as a process, with real pipes and signals."""

import os
import re
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from htmdet import Detector

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
START = 1_704_067_200
VALUES = np.round(50 + 10 * np.sin(np.arange(900) / 8), 3)
LINES = [f"{START + 60 * row},{value}\n" for row, value in enumerate(VALUES)]
COMMAND = [sys.executable, "-m", "htmdet", "detect", "-"]
MISSING = 6  # its place among the columns


@pytest.fixture
def start():
    processes = []

    def kill_all():
        for process in processes:
            process.kill()
            process.wait()

    (deadline := threading.Timer(180, kill_all)).start()  # so that a line which never comes fails the test

    def start(*options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([*COMMAND, *map(str, options)], text=True, bufsize=1, **pipes))
        return processes[-1]

    yield start
    deadline.cancel()
    kill_all()


def answer(process, line):
    process.stdin.write(line)
    return process.stdout.readline().rstrip().split(",")


def test_each_row_is_answered_as_it_arrives_and_bad_lines_do_not_end_the_stream(start):
    process, twin = start(), Detector()
    process.stdin.write("time,value\n")
    assert answer(process, LINES[0])[:3] == ["timestamp", "value", "score"]
    process.stdout.readline()
    twin.update(VALUES[0], START)
    bad = {5: "garbage\n", 6: '"unclosed,1\n', 7: "1,2,3,4\n", 8: "\x00\ufffd,\n"}
    for row in range(1, 200):
        if row in bad:
            assert answer(process, bad[row])[MISSING] == "1"
        assert float(answer(process, LINES[row])[2]) == twin.update(VALUES[row], START + 60 * row).score
    _, err = process.communicate(timeout=60)
    assert process.returncode == 0
    assert all(f"line {number}: " in err for number in (7, 9, 11, 13))


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL", "closed output"])
def test_however_it_ends_the_state_is_kept(start, tmp_path, ending):
    state = tmp_path / "state"
    process = start("--state", state, "--save-every", 0.2 if ending == "SIGKILL" else 1000)
    answer(process, LINES[0])
    process.stdout.readline()
    for line in LINES[1:50]:
        answer(process, line)
    last = (START + 60 * 49) * 10**9
    if ending == "closed output":
        process.stdout.close()
        process.stdin.write(LINES[50])
        last += 60 * 10**9
    else:
        deadline = time.monotonic() + 60
        while ending == "SIGKILL" and time.monotonic() < deadline and Detector.load(state).seen[0] != last:
            time.sleep(0.05)  # the pipe is silent, and still it saves
        process.send_signal(getattr(signal, ending))
    assert process.wait(60) == (-9 if ending == "SIGKILL" else 0)
    assert "Traceback" not in (err := process.stderr.read()) and "Exception" not in err
    assert Detector.load(state).seen == (last, 1)


def test_json_lines_with_keys_and_an_alarm(start):
    lines = [
        f'{{"ts": {START + 60 * row}, "host": "{host}", "v": {value}}}\n'
        for row, value in enumerate(VALUES)
        for host in "ab"
    ]
    lines += ['{"ts": \n', f'{{"ts": {START + 60_000}, "host": "b", "v": 500}}']
    out, err = start("--key", "host").communicate("".join(lines), timeout=120)
    assert len(out.splitlines()) == 1 + len(lines)
    assert "line 1801: it is not a JSON object" in err
    assert "alarm     2024-01-01 16:40:00" in err and "value 500  b: " in err


def test_the_output_cannot_be_the_redirected_input(tmp_path):
    (path := tmp_path / "in.csv").write_text("".join(LINES))
    with open(path) as file:
        done = subprocess.run([*COMMAND, "--out", path], stdin=file, capture_output=True, text=True)
    assert "would overwrite the input" in done.stderr
    assert path.read_text() == "".join(LINES)


def test_a_reader_that_leaves_does_not_cost_the_report(tmp_path):
    (path := tmp_path / "in.csv").write_text("".join(LINES))
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND[:-1], path, "--report", tmp_path / "r.html"], stdout=writing)
    assert done.returncode == 0
    assert "900 rows" in (tmp_path / "r.html").read_text()


def test_a_terminal_gets_incidents_and_progress_and_ctrl_c_loses_nothing(tmp_path):
    import pty

    values = np.resize(VALUES, 400_000)
    values[800] = 500
    (path := tmp_path / "in.csv").write_text(
        "".join(f"{START + row},{value}\n" for row, value in enumerate(values))
    )
    slow = [
        "--preset",
        "nupic",
        "--range",
        "0",
        "100",
        "--out",
        tmp_path / "out.csv",
        "--state",
        tmp_path / "state",
    ]
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND[:-1], path, *slow], stdout=terminal, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    while b"%" not in shown or b"incident" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    while b"stopped before the end" not in shown:
        shown += os.read(screen, 4096)
    assert process.wait(60) == 130
    written = len((tmp_path / "out.csv").read_text().splitlines()) - 1
    assert Detector.load(tmp_path / "state").seen == ((START + written - 1) * 10**9, 1)


@pytest.mark.parametrize("columns", [["--key", "b", "--value", "a"], []], ids=["keys", "channels"])
def test_a_bad_line_on_its_own_with_several_series(start, tmp_path, columns):
    process = start(*columns, "--report", tmp_path / "r.html")
    answer(process, f"time,a,b\n{START},1,2\n")
    process.stdout.readline()
    assert len(answer(process, "garbage\n")) == len(answer(process, f"{START + 1},1,2\n"))
    assert "3 rows, 0 incidents, 1 missing" in process.communicate(timeout=120)[1]
    assert "3 rows" in (tmp_path / "r.html").read_text()


def lines_until(stream, text):
    lines = [stream.readline()]
    while lines[-1] and text not in lines[-1]:
        lines.append(stream.readline())
    assert text in lines[-1], lines
    return lines


def test_no_data_fires_by_the_clock_and_again_after_a_restart(start, tmp_path):
    lines = [f"{START + row},{VALUES[row] % 1}\n" for row in range(400)]
    options = "--state", tmp_path / "state", "--out", tmp_path / "out.csv", "--report", tmp_path / "r.html"
    first = start(*options, "--no-data", "2s")
    first.stdin.write("".join(lines[:60]))
    assert re.fullmatch(r"alarm +2024-01-01 00:01:0.* no data\n", first.stdout.readline())
    out, _ = first.communicate("".join(lines[70:]), timeout=60)
    assert first.returncode == 0 and "no data" in out and "still open" not in out
    stand_in = (tmp_path / "out.csv").read_text().splitlines()[61]
    assert re.match(r"2024-01-01 00:01:0\d,,1,1,no data,", stand_in)

    second = start(*options)  # which is sent nothing at all
    assert re.fullmatch(r"alarm +2024-01-01 00:06:4.* no data\n", second.stdout.readline())
    second.terminate()
    assert second.wait(60) == 0


def test_a_pipe_says_at_once_that_it_is_skipping(start, tmp_path):
    detector = Detector()
    detector.update(1, "2199-01-01")
    detector.save(tmp_path / "state")
    process = start("--state", tmp_path / "state")
    process.stdin.write(LINES[0])
    assert "2199-01-01" in lines_until(process.stderr, "skipping rows already seen")[-1]


def test_a_changed_rules_file_is_followed_unless_it_is_wrong(start, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('direction = "down"')
    process = start("--rules", rules, "--out", os.devnull)
    process.stdin.write("".join(LINES))
    lines_until(process.stderr, "scoring")
    rules.write_text('direction = "up"')
    lines_until(process.stderr, "reread")
    rules.write_text('direction = "sideways"')
    lines_until(process.stderr, "keeping the rules in force")
    out, _ = process.communicate(f"{START + 54_000},-500\n{START + 54_060},500\n", timeout=60)
    assert "value 500 " in out and "value -500 " not in out


def test_a_key_that_the_code_page_lacks_is_escaped(start, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    lines = "".join(f"東京,{line}" for line in [*LINES, f"{START + 54_000},500\n"])
    out, _ = start("--key", "city", "--out", tmp_path / "out.csv").communicate("city,time,value\n" + lines)
    assert "\\u6771\\u4eac: " in out
    assert (tmp_path / "out.csv").read_text("utf-8").count("東京") == 901


def test_appending_standard_output_gives_one_header(tmp_path):
    for stop in (100, 200):
        with open(tmp_path / "out.csv", "a") as out:
            text = "".join(LINES[:stop])
            subprocess.run([*COMMAND, "--state", tmp_path / "state"], input=text, text=True, stdout=out)
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 201


def test_a_field_that_begins_late_is_scored_and_kept_in_the_state(start, tmp_path):
    def line(row):
        errors = f', "errors": {9999 if row == 750 else -9999 if row == 890 else row % 3}' * (row >= 300)
        return f'{{"ts": {START + 60 * row}, "load": {VALUES[row]}{errors}}}\n'

    process = start("--state", tmp_path / "state", "--report", tmp_path / "r.html")
    answer(process, "".join(map(line, range(200))))
    out, err = process.communicate("".join(map(line, range(200, 751))), timeout=60)
    assert "value 9999  errors: " in err and "errors: " in out.splitlines()[-1] and process.returncode == 0
    _, err = start("--state", tmp_path / "state").communicate("".join(map(line, range(900))), timeout=60)
    assert "scoring 'errors' on its own" in err and "(gone)" not in err and "149 rows" in err
    assert "value -9999  errors: " in err


def test_no_data_on_one_channel_of_one_key_fires_by_the_clock(start, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('[[rule]]\nkey = "b"\nchannel = "y"\nno_data = "1s"')
    process = start("--key", "host", "--rules", rules, "--out", os.devnull)
    process.stdin.write(f"time,host,x,y\n{START},a,1,2\n{START},b,3,4\n")
    assert " b: y: " in lines_until(process.stdout, "alarm ")[-1]
