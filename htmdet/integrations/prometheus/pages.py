"""Read a query up to the present, in pages that suit both Prometheus's limits and our memory."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from htmdet.integrations.prometheus.client import (
    MAX_POINTS,
    Client,
    ExecutionError,
    OverloadError,
    PartialError,
    Series,
)

PAGE_SAMPLES = 500_000
FIRST_PAGE_POINTS = 16


class Page(NamedTuple):
    steps: range
    series: list[Series] | None
    """None for steps that cannot be read, which is not to say that they have no data."""


def read_pages(
    client: Client,
    query: str,
    steps: range,
    cut: int,
    series_now: Callable[[], int],
    warn: Callable[[str], None],
) -> Iterator[Page]:
    """No page holds samples from both before the step `cut` and from it on.

    Steps that fail are given up only if the last step works. Otherwise the failure is still going on, and
    is raised, so that they are read again when it is over.
    """

    def read(some: range) -> list[Series]:
        return client.query_range(query, some[0], some[-1], some.step)

    def readable(time: int) -> bool:
        try:
            read(range(time, time + 1, steps.step))
        except ExecutionError, PartialError:
            return False
        return True

    points, growth, most_series = FIRST_PAGE_POINTS, 2.0, 1
    while steps:
        asked = steps[:points]
        if cut in asked[1:]:
            asked = asked[: asked.index(cut)]
        try:
            page = Page(asked, read(asked))
        except (ExecutionError, OverloadError, PartialError) as error:
            if len(asked) > 1:
                # Pages then grow slowly, so as not to run into the same limit every other time.
                points, growth = len(asked) // 2, 1.05
                continue
            if isinstance(error, OverloadError) or len(steps) == 1 or not readable(steps[-1]):
                raise
            # Such as a join that matched twice for a while: asking again would never get past it.
            warn(f"skipping steps at which the query fails: {error}")
            page, growth = Page(steps[: _count_unreadable(steps, readable)], None), 2.0
        else:
            most_series = max(most_series, len(page.series or ()), series_now())
            points = max(1, min(math.ceil(growth * points), MAX_POINTS, PAGE_SAMPLES // most_series))
        yield page
        steps = steps[len(page.steps) :]


def _count_unreadable(steps: range, readable: Callable[[int], bool]) -> int:
    """By exponential search, since a store that is down may hold weeks. The first step is unreadable and
    the last is readable."""
    low, high = 0, 1
    while high < len(steps) - 1 and not readable(steps[high]):
        low, high = high, 2 * high
    return bisect_left(steps, True, low + 1, min(high, len(steps) - 1), key=readable)
