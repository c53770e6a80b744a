"""The signals' and the judge's kernels beside slow, plain versions."""

import json

import numpy as np
import pytest

from htmdet import Detector, make_config
from htmdet.baseline.reading import make_reading
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import kernel
from htmdet.errors import ConfigError
from htmdet.signals import judge, precedent, unrest
from htmdet.state.fields import with_rows


@kernel
def advance(earlier, distances, values, length, reach, nearest):
    for row in range(len(values)):
        nearest[row] = precedent._advance(earlier, distances, row, values[row], length, reach)
        earlier[len(earlier) - 1 - row % precedent.LAGS] = values[row]


@kernel
def weigh(stage, reading, sudden, slow):
    return judge.weigh(stage, reading[0], sudden, slow)


@kernel
def measure_unrest(stage, views, learn, rows_learnt):
    return unrest.measure_unrest(stage, views, learn, rows_learnt)


@pytest.mark.parametrize("length", [2, 32])
def test_the_nearest_precedent_equals_a_search_of_every_lag(length):
    rows, reach = precedent.LAGS + 600, 3.0
    values = np.sin(np.arange(rows) / 9) + np.random.default_rng(0).normal(0, 0.3, rows)
    nearest, lags = np.empty(rows), precedent.LAGS
    advance(np.zeros(lags, np.float32), np.zeros(lags, np.float32), values, float(length), reach, nearest)

    distances = np.full(lags, reach**2 / 16)
    for row in range(length + 1, rows):
        lag = np.arange(length + 1, min(row, lags - 1) + 1)
        distances[lag] += (
            np.minimum((values[row] - values[row - lag]) ** 2, reach**2) - distances[lag]
        ) / length
        assert nearest[row] == pytest.approx(distances[lag].min(), rel=1e-3, abs=1e-6), row


@pytest.mark.parametrize("seed", range(5))
def test_the_judge_equals_its_network_on_plain_features(seed):
    random, config = np.random.default_rng(seed), make_config()
    stage = with_rows(judge.make_judge(config), 40)
    marks = np.sort(random.uniform(0, 3, (len(stage.tracks), 6)), axis=1)
    stage.usual.marks[:] = marks[:, [0, 1, 2, 5, 4, 3]]  # the recent and healthy tops lie below the top
    blocks = np.sort(random.uniform(0, 3, (len(stage.tracks), 40)).astype(np.float32))[:, ::-1]
    stage.usual.ranked[:], stage.usual.counts[:] = blocks, 40
    stage.views[:, 0] = random.normal(0, 3, len(stage.views))
    stage.inputs[judge.FIRST_CONTEXT :] = context = random.random(len(judge.CONTEXT))
    log_odds = weigh(Handle(stage), make_reading(), 0.5, 0.0)[0]

    inputs = dict.fromkeys(judge.INPUTS, 0.0) | dict(zip(judge.CONTEXT, context, strict=True))
    ratios = {"band.gross": 4.0}
    for (view, sign, _), own, peaks in zip(stage.tracks, marks, blocks, strict=True):
        (median, common, rare, recent, healthy, top), measure = own, sign * stage.views[view, 0]
        if measure > median:
            name, margin = list(judge.VIEWS)[view], config.judge.margin
            reach, share = rare - median + margin, ((peaks > measure - margin / 2).sum() + 1) / 41
            ratios |= {
                f"{name}.size": (measure - median) / (common - median + margin) / 4,
                f"{name}.rarity": 0.083 * (0.5 / share - 1),
                f"{name}.uncommon": (measure - common) / reach,
                f"{name}.recent": 2 * (measure - recent) / (recent - median + reach / 2),
                f"{name}.healthy": 4 * (measure - healthy) / (healthy - median + margin),
                f"{name}.record": 4 * (measure - top) / (top - median + margin),
            }
    inputs |= {name: 4 - 4 * (1 + max(ratio, 0)) ** -0.25 for name, ratio in ratios.items()}
    fitted = json.loads(judge.SHIPPED.read_bytes())
    hidden = (
        sum(size * np.array(fitted["inputs"][name]) for name, size in inputs.items())
        + fitted["hidden_biases"]
    )
    assert log_odds == pytest.approx(
        np.maximum(hidden, 0) @ fitted["hidden_weights"] + fitted["bias"], rel=1e-4
    )


def test_unrest_is_the_root_mean_square_of_the_standardised_distances():
    config, rows, late = unrest.UnrestConfig(memory=100), 600, 200
    distances = np.random.default_rng(0).lognormal(0, [0.02, 0.1, 0.5, 1], (rows, precedent.SCALES))
    distances[:late, -1] = np.nan
    learn = np.arange(rows) % 7 > 0

    sizes = np.zeros_like(distances)
    for scale, column in enumerate(distances.T):
        seen = mean = spread = 0
        for row in np.flatnonzero(~np.isnan(column)):
            sizes[row, scale] = max(column[row] - mean, 0) / (spread + 0.02) * (seen >= 25)
            if learn[row]:
                seen += 1
                span, error = min((seen + 1) / 2, 100), min(column[row], 4) - mean
                mean, spread = mean + error / span, spread + (abs(error) - spread) / span
    squares = np.convolve((sizes**2).mean(axis=1), (24 / 25) ** np.arange(rows) / 25)[:rows]
    odds = (np.sqrt(squares) / 2.5 * 0.75) ** 3

    stage, views = Handle(unrest.make_unrest(config)), np.full((len(judge.VIEWS), 2), np.nan)
    scales = [at for at, name in enumerate(judge.VIEWS) if name.startswith("precedent.scale")]
    for row in range(rows):
        views[scales, 0] = distances[row]
        assert measure_unrest(stage, views, learn[row], 3000) == pytest.approx(odds[row] / (1 + odds[row]))


def test_the_shipped_weights_fit_the_inputs_and_never_count_surprise_against_an_alarm():
    fitted = json.loads(judge.SHIPPED.read_bytes())
    assert tuple(fitted["inputs"]) == judge.INPUTS
    assert np.min([fitted["inputs"][name] for name in judge.INPUTS[: judge.FIRST_CONTEXT]]) >= 0
    assert min(fitted["hidden_weights"]) >= 0


def test_a_gross_departure_alarms_whatever_the_judge_thinks(tmp_path):
    deaf = {
        "bias": -50,
        "hidden_biases": [0] * judge.HIDDEN,
        "hidden_weights": [0] * judge.HIDDEN,
        "inputs": {},
    }
    (tmp_path / "deaf.json").write_text(json.dumps(deaf))
    values = np.random.default_rng(0).normal(size=3000)
    values[[2000, 2500]] = 5.5, 60
    found = Detector(judge={"weights": str(tmp_path / "deaf.json")}).run(values)
    assert np.flatnonzero(found["alarm"]).tolist() == [2500]
    with pytest.raises(ConfigError, match="cannot read the judge's weights"):
        Detector(judge={"weights": str(tmp_path / "absent.json")})


def test_a_wrong_shape_within_the_usual_range_ranks_first():
    random = np.random.default_rng(0)
    beats = [np.sin(np.linspace(0, 2 * np.pi, random.integers(36, 45))) ** 3 for _ in range(200)]
    beats[150] = beats[150][::-1]
    start = sum(map(len, beats[:150]))
    values = np.concatenate(beats)
    scores = Detector().run(values + random.normal(0, 0.02, len(values)))["score"]
    assert start <= scores[1000:].idxmax() < start + 60
