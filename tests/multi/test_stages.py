import numpy as np
import pytest

from htmdet.encoders import categories
from htmdet.models.multi.combine import combine, make_bars
from htmdet.models.multi.context import ContextCoder
from htmdet.models.multi.fit import BEST, TO_CONTEXT, choose_terms
from htmdet.models.multi.relations import Relations
from htmdet.models.multi.switches import excuse, make_switches
from htmdet.models.multi.window import trailing_mean


def test_trailing_means_on_paper():
    series = np.array([1.0, 2, 4, 8, 16])
    assert trailing_mean(series, 0, 1).tolist() == series.tolist()
    assert trailing_mean(series, 2, 4).tolist() == [1, 1, 1, 1.5, 3]


def test_selection_takes_the_terms_that_matter_and_no_copy_of_them():
    terms = np.random.default_rng(0).normal(size=(5, 500))
    terms[4] = terms[1]
    assert choose_terms(terms, 3 * terms[1] + terms[3] + terms[0] / 1e6).tolist() == [1, 3]


def test_the_kernel_predicts_what_the_fit_found():
    """With no noise, any disagreement over lags, bends or modes would leave a gap."""
    random = np.random.default_rng(0)
    sensor, mode = random.normal(size=1024), random.integers(0, 3, 1024)
    sensor[1::2] = -sensor[::2]  # so that its mean, about which it bends, is 0
    value = 7 + sensor + np.abs(sensor) + 2 * trailing_mean(sensor, 2, 4)
    table = np.column_stack(
        [value, np.array([5.0, -1, 2])[mode] + 2 * np.roll(np.array([5.0, -1, 2])[mode], 1), sensor, mode]
    )
    gaps = Relations(2, 1).run(table).gap[TO_CONTEXT, 512:]
    assert np.abs(gaps[:, 0]).max() < 1e-9
    assert np.abs(gaps[:, 1]).max() < 0.2 * table[:, 1].std()


def test_unrelated_random_walks_break_nothing():
    walks = np.random.default_rng(0).normal(size=(6000, 12)).cumsum(axis=0)
    assert Relations(12, 0).run(walks).strain.max() < 1


def test_a_rounding_step_between_copies_is_no_break():
    wave = np.sin(np.arange(3000) / 30)
    table = np.round(np.column_stack([wave, wave + 1e-4]), 1)
    table[2500, 1] += 0.1
    found = Relations(2, 0).run(table)
    assert np.isfinite(found.gap[BEST, 2500]).all() and found.strain.max() < 1


def test_partners_are_found_beyond_one_pool(monkeypatch):
    monkeypatch.setattr("htmdet.models.multi.fit.POOL", 4)
    table = np.random.default_rng(0).normal(size=(1400, 12))
    table[:, 11] = table[:, 0]
    relations = Relations(12, 0)
    relations.run(table)
    assert relations.fitted.partner[:12, 0].tolist() == [11, *[-1] * 10, 0]


def test_a_surprise_is_excused_from_its_third_coming_unless_it_is_far_larger():
    mode = (np.arange(2000) // 200 % 2 * 1.0)[:, None]
    surprise = np.zeros((2000, 1))
    rows = [201, 603, 1002, 1150, 1401, 1601]
    surprise[rows, 0] = 5, 5, 5, 5, 20, 5
    excuse(make_switches(1, 1), mode, surprise)
    assert surprise[rows, 0].tolist() == pytest.approx([5, 5, 1 / 3, 5, 4 / 3, 5], rel=0.05)


def test_a_mode_holds_through_gaps_and_too_many_numbers_make_a_sensor():
    context = ContextCoder(1).run([np.array([np.nan, 7, np.nan, 9, 7, *range(100, 140)], float)])
    np.testing.assert_array_equal(context.modes[:5, 0], [np.nan, 0, 0, 1, 0])
    assert np.isnan(context.readings[:35]).all() and np.isnan(context.modes[35:]).all()
    assert context.readings[35:, 0].tolist() == [*range(130, 140)]


@pytest.mark.parametrize("columns", [1, 3, 8, 30])
def test_categories_set_eight_bits_which_any_one_change_moves(columns):
    bits = categories(np.vstack([np.zeros(columns), np.eye(columns)]))
    assert (bits.sum(axis=1) == 8).all()
    assert (bits[1:] != bits[0]).any(axis=1).all()


def test_one_long_fault_across_many_switches_is_no_habit():
    mode = (np.arange(1000) // 3 % 2 * 1.0)[:, None]
    surprise = np.where(np.isin(np.arange(1000) // 100, (3, 7)), 5.0, 0)[:, None]
    excuse(make_switches(1, 1), mode, surprise)
    assert (surprise[300:400] == 5).all() and surprise[700] == 5


def test_a_channel_that_often_spikes_alone_must_show_more_or_stay_wrong():
    own = np.zeros((3000, 16))
    own[200:2000:300, 0] = 4
    own[2100, 0], own[2300, 1], own[2400:2410, 0] = 4, 4, 4
    together = combine(make_bars(16), own, np.ones(own.shape, bool))
    assert together[2100] < 1 and together[2400] < 1
    assert together[2300] == 2 and together[2409] == pytest.approx(1.6)


def test_one_fault_raises_no_bar():
    own = np.zeros((4000, 16))
    own[2040:2060, 0], own[3000, 0] = 1000, 4
    assert combine(make_bars(16), own, np.ones(own.shape, bool))[3000] == 2
