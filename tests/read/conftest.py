import pyarrow as pa
import pytest

from htmdet.read import table as table_module
from htmdet.read.hints import Hints
from htmdet.read.source import Source


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **hints):
        path, remarks = tmp_path / name, []
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        source = Source(path, Hints(**hints), remarks.append, lambda: None)
        rows = pa.concat_tables(source.in_time_order(), promote_options="default").to_pandas()
        rows.attrs = {"remarks": "\n".join(remarks), "values": source.roles.value_names}
        rows.attrs |= {
            "keys": source.roles.key_names,
            "cut": source.cut_row,
            "late": [c.label for c in source.roles.late],
        }
        return rows

    return read


@pytest.fixture
def trickle(read, monkeypatch):
    """As from a pipe that gives one line at a time."""

    def trickle(content, **hints):
        monkeypatch.setattr(table_module, "is_live", lambda path: True)
        monkeypatch.setattr(
            table_module, "pipe_bytes", lambda *_: iter(content.encode().splitlines(keepends=True))
        )
        return read("", **hints)

    return trickle
