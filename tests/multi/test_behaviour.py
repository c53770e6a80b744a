"""What users expect of several channels, over varied signals, scales and noise."""

import copy

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, MultiDetector

UNITS = [(1.0, 0.0), (1e-9, 0.0), (-40.0, 1e6)]


def signal(kind, rows, random):
    """About 1 in standard deviation."""
    if kind == "wave":
        return 1.4 * np.sin(np.arange(rows) / random.uniform(5, 40))
    if kind == "wander":
        return pd.Series(random.normal(size=rows + 300)).ewm(alpha=0.03).mean().to_numpy()[300:] * 8
    return random.uniform(-1.7, 1.7, rows)


def modes(rows, dwell, kinds, random):
    stays = random.integers(dwell // 2, dwell * 3 // 2, rows)
    return np.repeat(np.cumsum(random.integers(1, kinds, rows // 10)) % kinds, stays[: rows // 10])[:rows]


def alarms(frame):
    return np.flatnonzero(frame["alarm"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fault", ["mirrored", "stuck", "late"])
@pytest.mark.parametrize("kind", ["wave", "wander", "jumpy"])
def test_sensors_that_come_apart_within_range(kind, fault, seed):
    random = np.random.default_rng(seed)
    rows, start, (scale, offset) = 2400, 2200, UNITS[seed]
    shared = signal(kind, rows, random)
    wrong = {"mirrored": -shared, "stuck": np.full(rows, shared[start]), "late": np.roll(shared, 17)}[fault]
    table = pd.DataFrame({"a": shared, "b": np.where(np.arange(rows) < start, shared, wrong)})
    table = table.assign(**{f"other {n}": signal("wave", rows, random) for n in range(2 * seed)})
    table += random.normal(0, 0.02 + 0.02 * seed, table.shape)
    table = table.assign(b=table["b"] * scale + offset).mask(random.random(table.shape) < 0.03 * seed)
    found = MultiDetector(table.columns).run(table)
    assert found["channel"][start:][found["alarm"]].iloc[0] in ("a", "b")
    assert found["alarm"][1000:start].sum() <= 1


@pytest.mark.parametrize(
    "follow", [np.square, np.tanh, lambda x: np.roll(x, 2), lambda x: pd.Series(x).ewm(alpha=0.2).mean()]
)
def test_a_channel_that_leaves_a_curved_or_lagging_relation_to_its_context(follow):
    random = np.random.default_rng(0)
    load = signal("wander", 3000, random) + 1
    table = pd.DataFrame({"load": load, "temp": follow(load)})
    table.loc[2800:, "temp"] = table["temp"][1000:1200].to_numpy()
    found = MultiDetector(["temp"], ["load"]).run(table + random.normal(0, 0.02, table.shape))
    assert found["alarm"][2800:].any() and found["alarm"][1500:2800].sum() <= 1


@pytest.mark.parametrize("culprit", "abcd")
def test_among_three_or_more_even_a_slow_drift_is_pinned_on_the_right_one(culprit):
    random = np.random.default_rng(ord(culprit))
    table = pd.DataFrame(
        signal("wave", 2300, random)[:, None] + random.normal(0, 0.05, (2300, 4)), columns=[*"abcd"]
    )
    table.loc[2000:, culprit] *= np.linspace(1, 0, 300)
    found = MultiDetector(table.columns).run(table)[2000:]
    channel, reason = found[found["alarm"]].iloc[0][["channel", "reason"]]
    assert [channel, reason.partition(" (")[0]] == [culprit, "out of step with related channels"]


@pytest.mark.parametrize("culprit", "ab")
def test_of_two_the_one_that_froze_is_blamed(culprit):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        signal("wander", 2200, random)[:, None] + random.normal(0, 0.05, (2200, 2)), columns=[*"ab"]
    )
    table.loc[2000:, culprit] = table[culprit][2000]
    found = MultiDetector(table.columns).run(table)[2000:]
    assert found["channel"][found["alarm"]].iloc[0] == culprit


def test_a_break_alarms_each_time_and_a_lasting_one_is_learnt():
    random = np.random.default_rng(0)
    shared, rows = signal("jumpy", 9000, random), np.arange(9000)
    broken = (rows // 50 == 40) | (rows // 50 == 60) | (rows >= 5000)
    found = alarms(MultiDetector(["a", "b"]).run({"a": shared, "b": np.where(broken, -shared, shared)}))
    assert set(found // 100) == {20, 30, 50}


@pytest.mark.parametrize("kind", ["constant", "wave", "wander", "jumpy"])
@pytest.mark.parametrize("dwell", [30, 700])
def test_a_mode_switch_alone_raises_nothing(kind, dwell):
    random = np.random.default_rng(dwell)
    mode = np.array(["idle", "busy", "eco"])[modes(4000, dwell, 3, random)]
    mode[3500:] = "new"
    value = np.ones(4000) if kind == "constant" else signal(kind, 4000, random)
    table = pd.DataFrame({"value": value, "mode": mode, "sensor": np.arange(4000) ** 2.0})
    found, alone = (
        alarms(MultiDetector(["value"], context).run(table)) for context in (["mode", "sensor"], [])
    )
    assert len(found) <= len(alone) + (kind == "wander")
    assert not set(found) & set(range(3500, 3510))


RESPONSES = {
    "level": lambda mode, wave: 25.0 * mode,
    "lag": lambda mode, wave: pd.Series(40.0 * mode).ewm(alpha=0.15).mean().to_numpy(),
    "delay": lambda mode, wave: 30.0 * np.roll(mode, 5),
    "level under a wave": lambda mode, wave: 40.0 * mode + 6 * wave,
    "amplitude": lambda mode, wave: wave * (5 + 20 * mode),
    "transient": lambda mode, wave: np.convolve(np.diff(mode, prepend=0) != 0, [0, 0, 30, 20, 5])[
        : len(mode)
    ],
}


@pytest.mark.parametrize(("dwell", "kinds", "unit"), [(150, 3, UNITS[2]), (600, 2, UNITS[1])])
@pytest.mark.parametrize("response", RESPONSES)
def test_what_a_switch_explains_stops_alarming(response, dwell, kinds, unit):
    random = np.random.default_rng(0)
    mode = modes(9000, dwell, kinds, random)
    value = RESPONSES[response](mode, signal("wave", 9000, random)) + random.normal(size=9000)
    found = MultiDetector(["value"], ["mode"]).run({"value": value * unit[0] + unit[1], "mode": mode})
    assert found["alarm"][5000:].sum() <= (response == "amplitude")


@pytest.mark.parametrize("dwell", [60, 250, 600])
def test_the_same_change_with_no_switch_alarms_and_so_does_a_switch_with_no_change(dwell):
    random = np.random.default_rng(0)
    mode = np.append(modes(5000, dwell, 2, random), [0] * (dwell // 2))
    detector = MultiDetector(["value"], ["mode"])
    detector.run({"value": 20 * mode + random.normal(size=len(mode)), "mode": mode})
    for value, switch, expected in ((20, 1, False), (20, 0, True), (0, 1, True)):
        assert copy.deepcopy(detector).update({"value": value, "mode": switch}).alarm == expected


def test_a_context_sensor_explains_a_level_never_seen():
    random = np.random.default_rng(0)
    load = signal("wander", 4000, random) + 12 * (np.arange(4000) >= 3500)
    table = {"load": load, "temp": 3 * load + random.normal(0, 0.2, 4000)}
    assert MultiDetector(["temp"]).run(table)["alarm"][3500:].any()
    assert not MultiDetector(["temp"], ["load"]).run(table)["alarm"][3500:].any()


@pytest.mark.parametrize("kind", ["wave", "wander", "jumpy"])
def test_many_channels_stay_as_quiet_as_one_and_still_name_a_fault(kind):
    random = np.random.default_rng(0)
    table = np.column_stack([signal(kind, 4000, random) for _ in range(24)]) + random.normal(
        0, 0.1, (4000, 24)
    )
    table[-1, 7] = 15
    found = MultiDetector(range(24)).run(table)
    singly = np.mean([MultiDetector([channel]).run(table[:-1])["alarm"].sum() for channel in range(6)])
    assert found["alarm"][:-1].sum() <= 2 * singly + 2
    assert (found["alarm"].iloc[-1], found["channel"].iloc[-1]) == (True, 7)


@pytest.fixture(scope="module")
def restless():
    """A detector of 32 heavy-tailed channels, its alarms so far, and the next rows."""
    table, detector = np.random.default_rng(0).standard_t(3, (4030, 32)), MultiDetector()
    return detector, alarms(detector.run(table[:4000])), table[4000:]


def test_many_heavy_tails_are_far_quieter_together_than_apart(restless):
    random = np.random.default_rng(1)
    singly = np.mean([len(alarms(Detector().run(random.standard_t(3, 4000)))) for _ in range(16)])
    assert len(restless[1]) <= 2 * singly + 2


@pytest.mark.parametrize(
    ("channels", "rows", "size"), [([3], 1, 300), ([3], 30, 12), ([3, 4, 5, 6, 7, 8], 1, 40)]
)
def test_among_heavy_tails_a_fault_alarms_if_it_is_huge_or_lasts_or_has_company(
    restless, channels, rows, size
):
    detector, _, table = restless
    table = table.copy()
    table[:rows, channels] += size
    found = detector.copy().run(table)
    assert found["channel"][found["alarm"]].iloc[0] in channels


@pytest.mark.parametrize("channels", [3, 20])
def test_in_a_calm_system_each_of_several_faults_alarms(channels):
    random = np.random.default_rng(channels)
    table, rows = (
        random.normal(size=(3500, channels)),
        np.arange(1200, 3500, 400) + random.integers(150, size=6),
    )
    table[rows, random.integers(channels, size=6)] += 20
    assert set(rows) <= set(alarms(MultiDetector().run(table)))


def test_a_great_incident_does_not_deafen_its_channel_to_a_lesser_one():
    table = np.random.default_rng(0).standard_t(3, (3030, 12))
    table[2000:2010, 0] += 1e4
    table[3000:, 0] += 15
    found = MultiDetector().run(table)[3000:]
    assert found["channel"][found["alarm"]].iloc[0] == 0


def test_a_channel_that_starts_late_warms_up_without_blinding_the_rest():
    rows = np.arange(1500)
    late = np.where(rows < 1400, np.nan, np.random.default_rng(0).normal(size=1500))
    found = MultiDetector(["early", "late"]).run({"early": 1.0 * (rows >= 1410), "late": late})
    assert alarms(found).tolist() == [1410]
    assert not found["warmup"][1400:].any()


def healthy_service(kind, random):
    """Four weeks of four metrics that follow one load, with quiet weekends."""
    times = pd.date_range("2024-01-01", periods=28 * 288, freq="5min")
    hours = np.asarray(times.hour + times.minute / 60)
    load = (110 - 100 * np.cos(hours / 24 * 2 * np.pi)) * np.where(times.day_of_week >= 5, 0.5, 1)
    shape = len(times), 4
    counts = random.poisson(load[:, None] * [1, 5, 0.2, 0.01])
    nightly = random.normal(size=shape) + ((hours >= 2) & (hours < 3))[:, None] * [3, 20, 0, 0]
    totals = counts.cumsum(axis=0)
    totals[24 * 288 + 150 :, 1] -= totals[24 * 288 + 149, 1]  # a restart
    tables = {
        "counts": counts,
        "scaled noise": load[:, None] * random.lognormal(0, 0.1, shape),
        "nightly job": nightly,
        "counters": totals,
        "rare blips": random.poisson(0.05, shape),
    }
    return pd.DataFrame(tables[kind], times)


@pytest.mark.parametrize("kind", ["counts", "scaled noise", "nightly job", "counters", "rare blips"])
def test_a_healthy_service_is_no_noisier_than_its_channels_alone(kind):
    table = healthy_service(kind, np.random.default_rng(0))
    alone = sum(MultiDetector([name]).run(table)["alarm"].iloc[288 * 14 :].sum() for name in table)
    assert MultiDetector().run(table)["alarm"].iloc[288 * 14 :].sum() <= alone
