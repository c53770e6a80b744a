import copy
import hashlib
import json
import pickle
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from htmdet.errors import InputTypeError, StateError
from htmdet.state import Saveable, Snapshot, saved_kind
from htmdet.state.format import zstd


class Box(Saveable):
    kind = "Box"

    def __init__(self, contents):
        self.contents = contents

    def snapshot(self):
        return self.contents

    @classmethod
    def restore(cls, snapshot):
        return cls(snapshot._replace(parts=list(snapshot.parts)))


class Crate(Box):
    kind = "Crate"


class Counter(Box):
    @classmethod
    def restore(cls, snapshot):
        return sum(1 for _ in snapshot.parts)


def plain(snapshot):
    arrays = {name: (a.dtype, a.shape, a.tobytes()) for name, a in snapshot.arrays.items()}
    return snapshot.meta, arrays, [plain(part) for part in snapshot.parts]


def sealed(body):
    return body + hashlib.sha256(body).digest() + b"HTMDET.\n"


def forged(header, payload=b"", claimed=None):
    """A file with a right checksum around any record."""
    header = header if isinstance(header, bytes) else json.dumps(header).encode()
    packed = zstd.compress(header + payload)
    sizes = struct.pack("<4I", len(header), len(payload) if claimed is None else claimed, len(packed), 0)
    return sealed(SAVED[:32] + sizes + packed + bytes(16))


SAMPLE = Snapshot({"a": 1}, {"x": np.arange(9.0)}, [Snapshot({"b": [2]}, {"y": np.ones(3, bool)})])
SAVED = Box(SAMPLE).to_bytes()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
ARRAYS = hnp.arrays(
    st.sampled_from(list("?bBhHiIqQefd")).map(np.dtype), hnp.array_shapes(min_dims=0, min_side=0, max_side=3)
)
FIELDS = st.dictionaries(st.text(), JSON, max_size=2), st.dictionaries(st.text(), ARRAYS, max_size=3)
SNAPSHOTS = st.recursive(
    st.builds(Snapshot, *FIELDS, st.just(())),
    lambda inner: st.builds(Snapshot, *FIELDS, st.lists(inner, max_size=3)),
    max_leaves=4,
)


@given(SNAPSHOTS)
def test_any_snapshot_comes_back_bit_for_bit(snapshot):
    assert plain(Box.from_bytes(Box(snapshot).to_bytes()).contents) == plain(snapshot)


def test_strided_and_read_only_arrays_come_back_ready_for_kernels():
    grid = np.arange(24.0).reshape(4, 6)
    grid.flags.writeable = False
    arrays = {"odd": np.ones(3, np.uint8), "turned": grid.T, "stepped": grid[::2, ::-3]}
    for name, array in Box.from_bytes(Box(Snapshot({}, arrays)).to_bytes()).contents.arrays.items():
        np.testing.assert_array_equal(array, arrays[name])
        assert array.flags.carray and array.flags.owndata


def test_save_pickle_and_deepcopy_agree(tmp_path):
    Box(SAMPLE).save(tmp_path / "state")
    assert (tmp_path / "state").read_bytes() == SAVED
    for box in (
        Box.load(tmp_path / "state"),
        pickle.loads(pickle.dumps(Box(SAMPLE))),
        copy.deepcopy(Box(SAMPLE)),
    ):
        assert plain(box.contents) == plain(SAMPLE)
        assert not np.shares_memory(box.contents.arrays["x"], SAMPLE.arrays["x"])


def test_every_truncation_is_named():
    for length in range(len(SAVED)):
        with pytest.raises(StateError, match="truncated" if length else "empty"):
            Box.from_bytes(SAVED[:length])


def test_every_flipped_bit_is_noticed():
    for bit in range(8 * len(SAVED)):
        altered = bytearray(SAVED)
        altered[bit // 8] ^= 1 << bit % 8
        with pytest.raises(StateError):
            Box.from_bytes(altered)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SAVED + b"\n", "end was altered"),
        (SAVED + SAVED, "checksum"),
        (sealed(SAVED[:8] + struct.pack("<I", 99) + SAVED[12:-40]), "newer htmdet.*format 99"),
        (Crate(SAMPLE).to_bytes(), "'Crate', not a 'Box'"),
        (b"timestamp,value\n" * 9, "not a saved htmdet state"),
        (pickle.dumps(Box(SAMPLE)), "not a saved htmdet state"),
        (forged([{}, {"x": ["|O", [1]]}], bytes(8)), "not valid"),
        (forged([{}, {"x": ["<f8", [-1]]}], bytes(8)), "impossible shape"),
        (forged([{}, {"x": ["<f8", [2]]}], bytes(8)), "not that of its arrays"),
        (forged([{}, {"x": ["<f8", [1]]}], bytes(9)), "not that of its arrays"),
        (forged([{}, {"x": ["<f8", [2]]}], bytes(8), claimed=16), "does not decompress"),
        (forged([{}, {"x": ["<f8", [1]]}], bytes(16), claimed=8), "does not decompress"),
        (forged(b"[" * 5000), "not valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_cause(tmp_path, data, cause):
    (tmp_path / "bad.htm").write_bytes(data)
    with pytest.raises(StateError, match=rf"^cannot load .*bad\.htm: .*{cause}.*\Z"):
        Box.load(tmp_path / "bad.htm")


@pytest.mark.parametrize(
    ("data", "kind"), [(SAVED, "Box"), (SAVED[:20], ""), (b"1,2\n" * 20, "")], ids=["whole", "cut", "csv"]
)
def test_the_kind_can_be_read_alone(tmp_path, data, kind):
    (tmp_path / "state").write_bytes(data)
    assert saved_kind(tmp_path / "state") == kind


def test_a_path_given_as_bytes_is_explained():
    with pytest.raises(InputTypeError, match="load takes a path"):
        Box.from_bytes("state.htm")


def test_objects_cannot_be_saved():
    with pytest.raises(TypeError, match="plain numbers"):
        Box(Snapshot({}, {"x": np.array([print])})).to_bytes()


def test_a_bomb_is_refused_but_an_honest_blank_state_loads():
    size = 20_000_000
    with pytest.raises(StateError, match="claims 20,000"):
        Box.from_bytes(forged([{}, {"x": ["|u1", [size]]}], bytes(size)))
    blank = Box(Snapshot({}, {"x": np.zeros(size, np.uint8)}))
    assert Box.from_bytes(blank.to_bytes()).contents.arrays["x"].size == size


def test_parts_stream_through_little_memory(tmp_path):
    noise = np.random.default_rng(0).random(25_000)
    tracemalloc.start()
    try:
        Box(Snapshot({}, {}, (Snapshot({}, {"x": noise.copy()}) for _ in range(200)))).save(tmp_path / "big")
        assert Counter.load(tmp_path / "big") == 200
        assert tracemalloc.get_traced_memory()[1] < 20 * noise.nbytes
    finally:
        tracemalloc.stop()


def loads_or_is_refused(data):
    try:
        box = Box.from_bytes(data)
    except StateError as error:
        return "\n" not in str(error)
    return plain(Box.from_bytes(box.to_bytes()).contents) == plain(box.contents)


@settings(max_examples=400)
@given(st.integers(32, len(SAVED) - 40), st.integers(0, 20), st.binary(max_size=20))
def test_fuzzed_records_under_a_right_checksum(start, removed, inserted):
    body = SAVED[:-40]
    assert loads_or_is_refused(sealed(body[:start] + inserted + body[start + removed :]))


@settings(max_examples=200)
@given(
    JSON, st.sampled_from(["<f8", "|b1", ">i4", "<U3"]) | JSON, st.lists(st.integers()) | JSON, st.binary()
)
def test_fuzzed_headers_under_a_right_checksum(meta, dtype, shape, payload):
    assert loads_or_is_refused(forged([meta, {"x": [dtype, shape]}], payload))


def test_saving_and_loading_import_no_pyarrow():
    code = "import sys, htmdet.state; assert 'pyarrow' not in sys.modules and 'pandas' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
