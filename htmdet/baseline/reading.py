"""One row, set against what was expected of it. Every signal is measured from this."""

import numpy as np

from htmdet.compiled.arrays import record


def make_reading() -> np.ndarray:
    """Sizes are in the stream's own unit, which for a counter is its rate. NaN is unknown."""
    return record(
        value=0.0,
        foreseen=0.0,  # before the row
        doubt_down=0.0,  # how far below that the history leaves it open
        doubt_up=0.0,
        blur=0.0,  # the part of each that is for the season's slots
        expected=0.0,  # the point in that range that fits the row best
        spread=0.0,  # the usual size of `value - expected` at this time
        error=0.0,  # `value - expected`, in spreads
        slow_error=0.0,  # the same from the slowest level, in its own spreads
        yardstick=0.0,  # a spread, in a unit that holds over weeks
        slow_yardstick=0.0,
        share=0.0,  # of the common spread, at this time of day
        noise=0.0,  # the usual size of the error from the quickest level at this time
        swing=0.0,  # the usual distance from the stream's mean
        height=0.0,  # above the stream's mean, in swings
        offset=0.0,  # from the stream's first level
        change=0.0,  # from the last row
        unforeseen_change=0.0,  # the part of it that the season does not account for
        above=0.0,  # how far the value lies above what earlier days reached around this time, in spreads
        below=0.0,
        mean_above=0.0,  # likewise for what their slots' means reached, in slow spreads
        mean_below=0.0,
        usual_rise=0.0,  # the greatest change that earlier days had around this time
        usual_drop=0.0,
        usual_motion=0.0,  # their sum, or that of earlier weeks if it is less
        outside=0.0,  # the distance beyond the envelope, at the present level or the slowest
        monthly=0.0,  # what the day of the month adds
        slow_spread=0.0,
        period=0.0,  # rows in the cycle that gives `expected`; infinite for none
        envelope=0.0,  # its height
        shortfall=0.0,  # of the peak that was due a while ago
        band_up=0.0,  # the band's reach, in spreads
        band_down=0.0,
        departure=0.0,  # the error, or its recent mean, in reaches of the band: beyond 1 or -1 is wrong
        lasting=0.0,  # the size of that mean alone
        short_mean=0.0,  # of the slow error, in yardsticks
        long_mean=0.0,
        short_beyond=0.0,  # of the part beyond the envelope
        drift=0.0,  # the furthest such mean, in its healthy reaches
        step=0.0,  # usual seconds between rows
        wall=0,
        position=0,  # rows so far, missing ones too
        skipped=0,  # missing rows just before this one
        interrupted=0,  # by a pause or many missing rows, so that this row does not follow from the last
        untried=0,  # a weekend after weekdays alone, or the reverse
        varies=0,  # whether the values have changed more than a few times
        coarse=0,  # whether the envelope rests on only a row or two each side
        unproved=0,  # whether the season is too new to have taken over
        noisy=0,  # whether the noise is more than negligible
        slow_outside=0.0,  # the distance beyond what earlier days' slots' means reached, at the slowest level
        afresh=0,  # after an interruption or a fault, so that the latest rows say nothing of this one
        learn=0,
    )
