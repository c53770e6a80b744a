"""Read a query up to the present, in pages that suit both Prometheus's limits and our memory."""

import math
from collections.abc import Callable, Iterator

from htmdet.integrations.prometheus.client import MAX_POINTS, Client, ExecutionError, OverloadError, Series

PAGE_SAMPLES = 500_000
FIRST_PAGE_POINTS = 16


def read_pages(
    client: Client, query: str, start: int, end: int, step: int, series_now: int, warn: Callable[[str], None]
) -> Iterator[tuple[list[Series], int]]:
    """Each page with the time of its last step. `start` and `end` are multiples of `step`, both included."""
    points, growth, most_series = FIRST_PAGE_POINTS, 2.0, max(series_now, 1)
    while start <= end:
        until = min(end, start + (points - 1) * step)
        try:
            page = client.query_range(query, start, until, step)
        except (ExecutionError, OverloadError) as error:
            if until > start:
                # Pages then grow slowly, so as not to run into the same limit every other time.
                points, growth = ((until - start) // step + 1) // 2, 1.05
                continue
            if isinstance(error, OverloadError):
                raise
            # Such as a join that matched twice for a while: asking again would never get past it.
            warn(f"skipping steps at which the query fails: {error}")
            page = []
        else:
            most_series = max(most_series, len(page))
            points = max(1, min(math.ceil(growth * points), MAX_POINTS, PAGE_SAMPLES // most_series))
        yield page, until
        start = until + step
