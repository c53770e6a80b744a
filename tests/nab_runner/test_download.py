import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from htmdet.errors import InputError
from nab_runner import download, load_corpus


@pytest.fixture
def serve(monkeypatch):
    """Serves a folder on loopback in NAB's place. The server notes what it is asked for."""
    servers = []

    def start(folder):
        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                server.asked.append(self.path)

        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        server.asked = []
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HTMDET_NAB_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(serve, folder, tmp_path, monkeypatch):
    lines = [
        f"{path.relative_to(folder).as_posix()} {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
        for path in folder.rglob("*.*")
    ]
    (tmp_path / "checksums.txt").write_text("".join(lines))
    monkeypatch.setattr(download, "CHECKSUMS", tmp_path / "checksums.txt")
    return serve(folder)


def test_the_shipped_checksums_are_nabs(serve, nab):
    server = serve(nab.folder)
    assert load_corpus().digest == nab.digest
    assert len(server.asked) == 59


def test_only_what_is_absent_or_damaged_is_fetched(server, folder):
    first = load_corpus()
    assert first.digest == load_corpus(folder).digest
    assert len(server.asked) == 4
    server.asked.clear()
    (first.folder / "data/disk/b.csv").write_text("cut short")
    assert load_corpus().digest == first.digest
    assert server.asked == ["/data/disk/b.csv"]


def test_a_wrong_file_is_not_kept(server, folder):
    (folder / "data/disk/b.csv").write_text("timestamp,value\n2024-01-01,1\n")
    with pytest.raises(InputError, match=r"b\.csv does not match its checksum.*--data"):
        load_corpus()
    assert not list(download.cache_folder().rglob("b.csv"))
    (folder / "data/disk/b.csv").unlink()
    with pytest.raises(InputError, match=r"HTTP 404.*--data"):
        load_corpus()


def test_offline_the_error_says_how_to_pass_a_copy(server, command):
    server.shutdown()
    server.socket.shutdown(2)  # refuses connections, but keeps the port ours
    error, printed = command("run")
    assert "could not download" in error
    assert "--data DIR" in error
    assert not printed
