"""Events on their way to one receiver."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from htmdet.integrations.notify.receivers import DeliveryError, Receiver, Record, RejectedError

MAX_WAITING = 10_000
RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15)
"""After the first failure in a row, the second and so on. The last holds from then on."""


class Outbox:
    """Sends in order, on a thread of its own. An event leaves only once the receiver has taken it."""

    def __init__(self, receiver: Receiver, say: Callable[[str], None]) -> None:
        self.receiver, self._say = receiver, say
        self.changes = 0
        """Counts events put in or taken out, so that a caller can tell when to save."""
        self._waiting: deque[Record] = deque(maxlen=MAX_WAITING)
        self._changed = threading.Condition()
        self._closed = self._overflowing = False
        threading.Thread(target=self._send_all, name="htmdet notify", daemon=True).start()

    @property
    def waiting(self) -> list[Record]:
        with self._changed:
            return list(self._waiting)

    def put(self, records: Iterable[Record]) -> None:
        with self._changed:
            for record in records:
                if len(self._waiting) == MAX_WAITING and not self._overflowing:
                    self._overflowing = True
                    self._say(f"{MAX_WAITING:,} events wait for {self.receiver.name}: dropping the oldest")
                self._waiting.append(record)
                self.changes += 1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def __len__(self) -> int:
        return len(self._waiting)

    def _send_all(self) -> None:
        failures = 0
        while record := self._next():
            try:
                self.receiver.send(record)
            except RejectedError as error:
                self._say(f"{self.receiver.name} rejected the event {record['id']}: {error}")
            except Exception as error:  # whatever a library raises, the events behind this one must still go
                known = isinstance(error, DeliveryError)
                if not failures:
                    cause = error if known else type(error).__name__
                    self._say(f"cannot notify {self.receiver.name}: {cause}; will keep trying")
                backoff = RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)]
                time.sleep(max(backoff, getattr(error, "retry_after", None) or 0))
                failures += 1
                continue
            if failures:
                self._say(f"{self.receiver.name} is answering again")
            failures = 0
            self._remove(record)

    def _next(self) -> Record | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return None if self._closed else self._waiting[0]

    def _remove(self, record: Record) -> None:
        with self._changed:
            if self._waiting[0] is record:  # unless it was pushed out while it was being sent
                self._waiting.popleft()
            self._overflowing &= bool(self._waiting)
            self.changes += 1
