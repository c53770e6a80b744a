"""Corpora, fetched once from pinned commits into the user's cache."""

import os
from pathlib import Path

import platformdirs
lazy import pooch
lazy import requests

from htmdet.errors import InputError
from nab_runner.progress import track

COMMIT = "ea702d75cc2258d9d7dd35ca8e5e2539d71f3140"
URL = f"https://raw.githubusercontent.com/numenta/NAB/{COMMIT}/"
CHECKSUMS = Path(__file__).with_name("nab_checksums.txt")


def cache_folder() -> Path:
    return Path(os.environ.get("HTMDET_CACHE") or platformdirs.user_cache_path("htmdet"))


def fetch_nab() -> Path:
    way_out = "pass a local copy of github.com/numenta/NAB with --data DIR"
    return fetch_files("NAB", f"{COMMIT[:12]}/nab", os.environ.get("HTMDET_NAB_URL", URL), CHECKSUMS, way_out)


def fetch_files(title: str, folder: str, url: str, checksums: Path, way_out: str) -> Path:
    """A folder in the cache with the files in `checksums`. Only absent or damaged ones are fetched."""
    store = pooch.create(cache_folder() / folder, url)
    store.load_registry(checksums)
    pooch.get_logger().setLevel("WARNING")
    for name in track(store.registry, f"Fetching {title}", len(store.registry)):
        try:
            store.fetch(name)
        except requests.RequestException as error:
            cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
            raise InputError(f"could not download {store.get_url(name)} ({cause}): {way_out}") from error
        except ValueError as error:
            raise InputError(f"{store.get_url(name)} does not match its checksum: {way_out}") from error
    return Path(store.abspath)
