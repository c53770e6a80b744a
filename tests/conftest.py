import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def needs():
    """Skip a test whose service or data is absent; in CI, which installs them all, fail it instead."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("HTMDET_REQUIRE_ALL") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def data_dir(needs):
    folder = os.environ.get("HTMDET_DATA")
    needs(folder, "set HTMDET_DATA to the folder of labelled corpora")
    return Path(folder).resolve()
