"""What can be most unusual about a row. A result holds one of these as an index."""

from htmdet.signals.roster import VIEWS

_OF_THE_BAND = ("too high", "too low", "too high for the time", "too low for the time")
_OF_A_COUNTER = ("growing faster than usual", "growing slower than usual")
_OF_VIEWS = [words for view in VIEWS.values() for words in (view.high, view.low) if words]
CAUSES = tuple(dict.fromkeys(["", *_OF_THE_BAND, *_OF_A_COUNTER, "no data", "out of step", *_OF_VIEWS]))
HIGH, LOW, HIGH_FOR_TIME, LOW_FOR_TIME, FASTER, SLOWER, NO_DATA, OUT_OF_STEP = range(1, 9)
UNFAMILIAR = CAUSES.index(VIEWS["sequence.bursting"].high)
PEAK_MISSING = CAUSES.index(VIEWS["departure.shortfall"].high)
