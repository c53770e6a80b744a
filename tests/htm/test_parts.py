"""`SpatialPooler` and `TemporalMemory` on their own."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.errors import ConfigError, InputError, StateError
from htmdet.htm import SpatialPooler, TemporalMemory
from tests import naive


def letters(active=20, columns=1024, seed=0):
    rng = np.random.default_rng(seed)
    return {letter: np.sort(rng.choice(columns, active, replace=False)) for letter in "ABCDXY"}


def play(memory, codes, word, learn=True):
    anomalies = [memory.step(codes[letter], learn=learn).anomaly for letter in word]
    memory.reset()
    return anomalies


def shared(one, other):
    return len(np.intersect1d(one, other))


@pytest.mark.parametrize(("active", "cells"), [(20, 16), (40, 32), (14, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_the_memory_learns_abcd_and_xbcy_and_bursts_on_the_end_of_abcy(active, cells, seed):
    memory, codes = TemporalMemory(1024, cells, seed=seed), letters(active, seed=seed)
    for word in ["ABCD", "XBCY"] * 10:
        play(memory, codes, word)
    assert play(memory, codes, "ABCD", False) == play(memory, codes, "XBCY", False) == [1, 0, 0, 0]
    for word in "ABCY", "XBCD":
        *start, end = play(memory, codes, word, False)
        assert start == [1, 0, 0] and end > 0.85  # D and Y may share a column


def test_one_cell_a_column_cannot_tell_them_apart():
    memory, codes = TemporalMemory(1024, 1), letters()
    for word in ["ABCD", "XBCY"] * 10:
        play(memory, codes, word)
    assert play(memory, codes, "ABCY", False) == [1, 0, 0, 0]


def test_the_memory_shows_its_cells_and_segments():
    memory, first, second = TemporalMemory(100, 4, threshold=2), [7, 3, 50], [1, 99]
    memory.step(first)
    assert (
        memory.active_cells.tolist()
        == memory.bursting_cells.tolist()
        == [*range(12, 16), *range(28, 32), *range(200, 204)]
    )
    assert memory.winner_cells.tolist() == [12, 28, 200]
    assert memory.step(second).bursting_columns.tolist() == memory.bursting_columns.tolist() == second
    assert memory.segments(4) == [({12: 0.21, 28: 0.21, 200: 0.21}, {})]
    assert memory.segments(5) == memory.segments(0) == []
    memory.reset()
    assert not len(memory.active_cells) and not len(memory.predicted_cells)
    memory.step(first)
    assert (memory.predicted_cells.tolist(), memory.predicted_columns.tolist()) == ([4, 396], second)
    assert memory.step(second).anomaly == 0
    assert (memory.active_cells.tolist(), memory.bursting_cells.tolist()) == ([4, 396], [])
    assert memory.segments(4)[0].cells[12] == 0.31
    assert memory.segment_count == 5  # starting a sequence again makes none


def test_context_predicts():
    memory, codes, red, blue = TemporalMemory(1024, 4, context_bits=70), letters(), range(20), range(50, 70)
    for letter, colour in ("A", red), ("B", blue):
        memory.step(codes[letter], context=colour)
        memory.reset()
    assert (memory.predict(blue) // 4).tolist() == codes["B"].tolist()
    assert memory.segments(memory.predict(blue)[0])[-1].context == dict.fromkeys(blue, 0.21)
    assert memory.step(codes["A"], False, red).anomaly == 0
    assert memory.step(codes["A"], False, blue).anomaly > 0.85


@given(
    st.lists(st.tuples(st.sets(st.integers(0, 11)), st.sets(st.integers(0, 3)), st.booleans()), max_size=30),
    st.sampled_from([1, 3, 70]),
    st.booleans(),
)
def test_any_steps_equal_the_plain_version(rows, cells, keep_winner):
    settings = {"threshold": 2, "max_segments": 2, "keep_winner": keep_winner, "decrement": 0.11}
    memory = TemporalMemory(12, cells, context_bits=5, **settings)
    plain, learnt = naive.Memory(SimpleNamespace(memory=memory.config, seed=0)), False
    for columns, context, learn in rows:
        plain.config = memory.config if learnt else memory.config.model_copy(update={"punishment": 0})
        predicted, learnt = memory.predict(context).tolist(), learn
        bursting = plain.step(sorted(columns), sorted(context), learn)
        assert memory.step(columns, learn, context).bursting_columns.tolist() == sorted(bursting)
        for ours, theirs in (
            (memory.active_cells, plain.firing),
            (memory.winner_cells, plain.winners),
            (predicted, plain.predictions),
        ):
            assert [divmod(cell, cells) for cell in ours] == sorted(theirs)


def test_the_pooler_keeps_similar_inputs_similar_and_is_stable_under_noise():
    rng, pooler = np.random.default_rng(0), SpatialPooler(inputs=400, columns=1024, active=20)
    patterns = [rng.choice(400, 40, replace=False) for _ in range(20)]

    def kept(moved):
        overlaps = []
        for bits in patterns:
            noisy = [*bits[moved:], *rng.choice(np.setdiff1d(range(400), bits), moved, replace=False)]
            overlaps.append(shared(pooler.step(bits, learn=False), pooler.step(noisy, learn=False)))
        return np.mean(overlaps) / 20

    before = [kept(moved) for moved in (0, 4, 12, 24, 40)]
    assert before == sorted(before, reverse=True) and before[0] == 1 and before[1] > 0.6 and before[-1] < 0.1
    pooler.run(patterns * 50)
    assert kept(4) > max(before[1], 0.9) and kept(12) > max(before[2], 0.7) and kept(40) < 0.1


def test_boosting_spreads_the_work_over_more_columns():
    rows = [range(start, start + 40) for start in np.random.default_rng(0).integers(0, 60, 2000)]
    plain, boosted = SpatialPooler(400, 512, 10), SpatialPooler(400, 512, 10, boost=10)
    assert len(np.unique(boosted.run(rows)[-500:])) > 2 * len(np.unique(plain.run(rows)[-500:]))
    assert (plain.boost_factors == 1).all() and boosted.boost_factors.min() < 1 < boosted.boost_factors.max()


def test_the_pooler_shows_its_permanences():
    pooler = SpatialPooler(100, 64, 3, potential=0.5)
    before = [pooler.permanences(column) for column in range(64)]
    winners = pooler.step(range(30))
    assert winners.tolist() == pooler.active_columns.tolist()
    for column, old in enumerate(before):
        change = {bit: (0.003 if bit < 30 else -0.0005) * (column in winners) for bit in old}
        assert len(old) == 50
        assert pooler.permanences(column) == pytest.approx({bit: old[bit] + change[bit] for bit in old})


def make_parts(seed=0):
    return SpatialPooler(200, 256, 15, boost=2, seed=seed), TemporalMemory(256, 4, context_bits=9, seed=seed)


def outputs(parts, rows, learn=True):
    columns = parts[0].run(rows, learn)
    return columns.tolist(), parts[1].run(columns, learn, [[row[0] % 9] for row in rows]).anomaly.tolist()


ROWS = [np.arange(start, start + 30) for start in np.random.default_rng(1).integers(0, 6, 300) * 25]


def test_steps_batches_and_saved_parts_agree(tmp_path):
    expected, (pooler, memory), found = outputs(make_parts(), ROWS), make_parts(), ([], [])
    for number, row in enumerate(ROWS):
        if number % 50 == 0:
            memory.save(tmp_path / "memory")
            pooler, memory = pickle.loads(pickle.dumps(pooler)), TemporalMemory.load(tmp_path / "memory")
        found[0].append(pooler.step(np.isin(np.arange(200), row)).tolist())
        found[1].append(memory.step(found[0][-1][::-1] * 2, context=[row[0] % 9]).anomaly)
    assert found == expected != outputs(make_parts(seed=1), ROWS)
    assert 0 < np.mean(expected[1]) < 1


def test_with_learning_off_no_permanence_changes():
    def learnt():
        return (
            [pooler.permanences(column) for column in range(256)],
            [memory.segments(cell) for cell in range(1024)],
            pooler.boost_factors.tolist(),
        )

    pooler, memory = parts = make_parts()
    outputs(parts, ROWS[:100])
    before = learnt()
    outputs(parts, [row + 11 for row in ROWS[:50]] + ROWS[:50], learn=False)
    memory.reset()
    assert learnt() == before


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([3, 300], "from 0 to .*not 300"),
        ([-1], "not -1"),
        ([1.5], "whole numbers"),
        (5, "whole numbers"),
        ([[1]], "whole numbers"),
    ],
)
def test_bad_indices_are_refused_and_change_nothing(bad, message):
    for part in make_parts():
        before = part.to_bytes()
        for call, argument in (part.step, bad), (part.run, [[1, 2], bad]):
            with pytest.raises(InputError, match=message):
                call(argument)
        assert part.to_bytes() == before


def test_other_mistakes_are_named():
    with pytest.raises(InputError, match="zeros and ones"):
        SpatialPooler(8, 16, 2).step(np.array([0, 1, 1, 0, 0, 0, 0, 0]))
    with pytest.raises(InputError, match="context_bits="):
        TemporalMemory().step([1], context=[2])
    with pytest.raises(InputError, match="no cell -1"):
        TemporalMemory().segments(-1)
    with pytest.raises(ConfigError, match="nearest is 'threshold'"):
        TemporalMemory(treshold=3)
    with pytest.raises(StateError, match="SpatialPooler"):
        TemporalMemory.from_bytes(SpatialPooler(100).to_bytes())


@given(st.data())
def test_a_tampered_state_is_refused_or_safe(data):
    parts = make_parts()
    outputs(parts, ROWS[:20])
    part = data.draw(st.sampled_from(parts))
    snapshot = part.snapshot()
    array = snapshot.arrays[data.draw(st.sampled_from(sorted(snapshot.arrays)))].reshape(-1)
    array[data.draw(st.integers(0, len(array) - 1))] = data.draw(st.sampled_from([-30_000, -1, 30_000]))
    try:
        restored = type(part).restore(snapshot)
    except StateError:
        return
    restored.run(ROWS[:20])
    assert (
        type(part).from_bytes(restored.to_bytes()).active_columns.tolist() == restored.active_columns.tolist()
    )


def test_a_pooler_shows_its_columns_again_when_an_input_repeats_after_a_reset():
    pooler = SpatialPooler(inputs=100, columns=128, active=5, learns=False)
    columns = pooler.step(range(20)).tolist()
    pooler.reset()
    assert pooler.step(range(20)).tolist() == pooler.active_columns.tolist() == columns
