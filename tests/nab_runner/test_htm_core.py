import subprocess
import sys

import numpy as np
import pytest

import nab_runner
from htmdet import make_config
from htmdet.engine.encode import encode, make_encoder
from htmdet.errors import ConfigError, MissingExtraError
from nab_runner import htm_core


@pytest.mark.parametrize("preset", ["first-order", "nupic"])
def test_it_gets_the_engines_own_bits(corpus, preset):
    config, stream = make_config(preset, value_range=(40, 70)), corpus.streams[0]
    encoder, last_hour = make_encoder(config), np.zeros(config.time.bits)
    rows = htm_core.encode(config, stream.values, stream.times.wall)
    for value, wall, (bits, hour) in zip(stream.values, stream.times.wall, rows, strict=True):
        encode.py_func(encoder, (value - 40) / 30, wall, np.zeros(0, np.int64))
        own = [
            np.unpackbits(words.view(np.uint8), bitorder="little")
            for words in (encoder.inputs, encoder.context)
        ]
        assert np.flatnonzero(own[0]).tolist() == np.flatnonzero(bits).tolist()
        if config.time.role == "distal":
            assert np.flatnonzero(own[1]).tolist() == np.flatnonzero(last_hour).tolist()
        last_hour = hour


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
