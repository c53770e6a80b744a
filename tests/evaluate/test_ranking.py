import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.errors import ConfigError, InputError
from htmdet.evaluate import auc_pr, compare, evaluate, label_stream, vus_pr, vus_window
from htmdet.evaluate.runs import find_runs

ROWS = np.arange(600)
LABELS = ((ROWS >= 100) & (ROWS < 110)) | ((ROWS >= 130) & (ROWS < 133)) | (ROWS >= 590)
SCORES = (ROWS * 37 % 101) / 101 + 0.5 * np.roll(LABELS, 6)

labelled_scores = st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=30).filter(
    lambda rows: any(label for _, label in rows)
)


def plain_vus_pr(scores, labels, window):
    rows, areas = np.arange(len(scores)), []
    for buffer in range(window + 1):
        credit = np.zeros(len(rows))
        regions = []
        for first, last in find_runs(labels):
            distance = np.maximum(np.maximum(first - rows, rows - last), 0)
            near = distance <= buffer // 2
            credit[near] += np.sqrt(1 - distance[near] / max(buffer, 1))
            if regions and (regions[-1] & near).any():
                near |= regions.pop()
            regions.append(near)
        credit = np.minimum(credit, 1)
        area = recall_before = 0
        for threshold in np.unique(scores)[::-1]:  # so few that the 250 thresholds include each
            flagged = scores >= threshold
            earned = credit[flagged].sum()
            possible = labels.sum() + credit[flagged & ~labels].sum() / 2
            recall = min(earned / possible, 1) * np.mean([flagged[region].any() for region in regions])
            area += (recall - recall_before) * earned / flagged.sum()
            recall_before = recall
        areas.append(area)
    return np.mean(areas)


@pytest.mark.parametrize(
    ("window", "theirs"), [(0, 0.1420537005543033), (7, 0.16664826487207055), (40, 0.33344367213080406)]
)
def test_vus_pr_is_what_tsb_ad_computes(window, theirs):
    """The figures are from `generate_curve` of TheDatumOrg/TSB-AD at 8763009."""
    assert vus_pr(SCORES, LABELS, window) == pytest.approx(theirs, abs=1e-12)


@given(labelled_scores, st.integers(0, 12))
def test_both_equal_their_plain_definitions(rows, window):
    scores, labels = map(np.array, zip(*rows, strict=True))
    assert vus_pr(scores, labels, window) == pytest.approx(plain_vus_pr(scores, labels, window))
    precisions = [labels[scores >= score].mean() for score in scores[labels]]
    assert auc_pr(scores, labels) == pytest.approx(np.mean(precisions))


@pytest.mark.parametrize("measure", [vus_pr, auc_pr])
def test_missing_scores_rank_last_and_no_event_gives_nan(measure):
    holed = np.where(ROWS < 105, np.nan, SCORES)
    assert measure(holed, LABELS) == measure(np.nan_to_num(holed, nan=-1), LABELS)
    assert np.isnan(measure(SCORES, np.zeros(600)))
    with pytest.raises(InputError, match="600 scores but 2 labels"):
        measure(SCORES, [0, 1])


@pytest.mark.parametrize(("period", "window"), [(5, 125), (6, 6), (50, 50), (303, 303), (304, 125)])
def test_the_window_is_the_period_within_limits(period, window):
    assert vus_window(1e200 * (np.arange(20_000) % period == 0)) == window


@pytest.mark.parametrize("values", [[], [1, 2], [3] * 500, [None] * 9, range(500)])
def test_the_window_without_a_period(values):
    assert vus_window(values) == 125


def test_evaluate_takes_scores_alone_beside_alarms_or_in_a_frame():
    table = evaluate(SCORES, LABELS, threshold=1.2, values=ROWS % 40)
    assert table.loc["detector", ["vus_pr", "auc_pr"]].tolist() == [
        vus_pr(SCORES, LABELS, 40),
        auc_pr(SCORES, LABELS),
    ]
    assert table.loc["always", "auc_pr"] == pytest.approx(LABELS.mean())
    assert table.loc["random", "auc_pr"] < table.loc["detector", "auc_pr"]
    pd.testing.assert_frame_equal(evaluate(SCORES >= 1.2, LABELS, scores=SCORES, window=40), table)
    frame = pd.DataFrame({"alarm": SCORES >= 1.2, "score": SCORES})
    pd.testing.assert_frame_equal(evaluate(frame, LABELS, window=40), table)
    with pytest.raises(ConfigError, match="window must be a whole number"):
        evaluate(SCORES, LABELS, window=-1)
    with pytest.raises(InputError, match="alarms must be true or false"):
        evaluate(SCORES, LABELS, scores=SCORES)


def test_scores_alone_get_the_dynamic_threshold_in_time_order():
    scores = pd.Series(SCORES + 9 * LABELS, pd.date_range("2024-01-01", periods=600, freq="h"))
    assert evaluate(scores, LABELS).loc["detector", ["tp", "fp"]].tolist() == [3, 0]
    order = np.random.default_rng(0).permutation(600)
    pd.testing.assert_frame_equal(evaluate(scores.iloc[order], LABELS[order]), evaluate(scores, LABELS))


def test_streams_without_events_stay_out_of_the_mean():
    streams = [label_stream(SCORES > 1, labels, scores=SCORES) for labels in (LABELS, [])]
    assert compare({"detector": streams}).loc["detector", "vus_pr"] == vus_pr(SCORES, LABELS)
