import subprocess
import sys

import numpy as np
import pytest

import nab_runner
from htmdet import Detector, make_config
from htmdet.errors import ConfigError, MissingExtraError
from nab_runner import htm_core


@pytest.mark.parametrize("preset", ["first-order", "nupic"])
def test_rows_get_the_same_bits_when_they_get_the_same_columns_from_our_engine(corpus, preset):
    config, stream = make_config(preset, value_range=(45, 55), pooler={"learns": False}), corpus.streams[0]
    detector, pairs = Detector(config), set()
    rows = htm_core.encode(config, stream.values, stream.times.wall)
    for value, wall, (bits, _) in zip(stream.values, stream.times.wall, rows, strict=True):
        detector.update(value, wall)
        pairs.add((bits.tobytes(), detector.columns()[0].tobytes()))
    codes, columns = map(set, zip(*pairs, strict=True))
    assert 100 < len(codes) == len(pairs) < 1.05 * len(columns)


@pytest.mark.parametrize("cells", [1, 8])
def test_it_learns_a_wave_and_finds_the_spike(corpus, cells):
    pytest.importorskip("htm.bindings.algorithms", reason="htm.core is not on PyPI", exc_type=ImportError)
    stream = corpus.streams[0]
    config = make_config("first-order", value_range=(30, 120), memory={"cells_per_column": cells})
    scores = htm_core.run(config, stream.values, stream.times)
    assert scores[0] == 1
    assert scores[500:750].mean() < scores[:100].mean() / 2
    assert scores[750] > 0.8
    np.testing.assert_array_equal(htm_core.run(config, stream.values[:200], stream.times), scores[:200])


def test_what_it_cannot_run_is_refused(corpus, monkeypatch):
    with pytest.raises(ConfigError, match="try first-order"):
        nab_runner.run("default", corpus, engine="htm.core")
    monkeypatch.setitem(sys.modules, "htm.bindings.algorithms", None)
    with pytest.raises(MissingExtraError, match="cannot be imported"):
        nab_runner.run("first-order", corpus, engine="htm.core")


def test_it_is_not_imported_unasked(corpus):
    code = (
        "import sys, nab_runner; nab_runner.run('first-order', sys.argv[1]); sys.exit('htm' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, corpus.folder], check=True)
