import errno
import sys

import pytest

from htmdet.stream.console import write_or_discard


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_only_on_windows_is_einval_a_closed_pipe(tmp_path, monkeypatch, platform):
    def fail(data):
        raise OSError(errno.EINVAL, "Invalid argument")

    with open(tmp_path / "pipe", "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(stream, "write", fail)
        if platform == "win32":
            assert not write_or_discard(stream, "text")
        else:
            with pytest.raises(OSError, match="Invalid"):
                write_or_discard(stream, "text")
