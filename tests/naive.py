"""The published model and its variants, written to be obviously right: sets, dicts and no shortcuts."""

import math
import statistics
from dataclasses import dataclass, field

from htmdet.encoders import scramble
from htmdet.htm.pool import initial_synapses


def units(permanence):
    return round(permanence * 10_000)


def clipped(permanence):
    return min(max(permanence, 0), 10_000)


def bits_of(row):
    return {bit for bit, on in enumerate(row) if on}


class Pooler:
    def __init__(self, config):
        self.config = config.pooler
        wiring = initial_synapses(config.pooler, config.pooler_inputs, config.seed)
        self.columns = [
            dict(zip(*pair, strict=True)) for pair in zip(*(w.tolist() for w in wiring), strict=True)
        ]
        self.duty = [config.pooler.active / config.pooler.columns] * config.pooler.columns

    def winners(self, inputs):
        connected = units(self.config.connected)
        overlaps = [sum(column.get(bit, 0) >= connected for bit in inputs) for column in self.columns]
        if self.config.boost:
            boosted = [
                each * math.exp(-self.config.boost * duty)
                for each, duty in zip(overlaps, self.duty, strict=True)
            ]
            overlaps = [math.ceil(each / (max(boosted) or 1) * 32_766) for each in boosted]
        return sorted(
            sorted(range(len(overlaps)), key=lambda column: -overlaps[column])[: self.config.active]
        )

    def learn(self, winners, inputs):
        rate = 1 / self.config.boost_period
        self.duty = [duty + rate * ((column in winners) - duty) for column, duty in enumerate(self.duty)]
        for synapses in (self.columns[column] for column in winners if self.config.learns):
            for bit in synapses:
                change = units(self.config.increment) if bit in inputs else -units(self.config.decrement)
                synapses[bit] = clipped(synapses[bit] + change)


@dataclass(eq=False)
class Segment:
    cell: tuple
    synapses: dict = field(default_factory=dict)

    def count(self, sources, least):
        return sum(permanence >= least for source, permanence in self.synapses.items() if source in sources)


class Memory:
    def __init__(self, config):
        self.config = config.memory
        self.random = int(scramble(config.seed, "memory", 1)[0])
        self.segments, self.winners = [], []
        self.firing, self.sources, self.predictions = set(), set(), {}

    def draw(self, limit):
        self.random = (self.random * 6364136223846793005 + 1442695040888963407) % 2**64
        return (self.random >> 32) * limit >> 32

    def step(self, columns, context, learn=True):
        """Returns the bursting columns."""
        config = self.config
        sources = self.firing | set(context)
        excitation = {segment: segment.count(sources, units(config.connected)) for segment in self.segments}
        predictions = {}
        for segment in sorted(self.segments, key=lambda segment: -excitation[segment]):
            if excitation[segment] >= config.threshold:
                predictions.setdefault(segment.cell, segment)

        for cell, segment in self.predictions.items():
            if learn and cell not in self.firing and cell not in predictions:
                for source in self.sources & segment.synapses.keys():
                    segment.synapses[source] = clipped(segment.synapses[source] - units(config.punishment))

        candidates, kept = context + self.winners, self.winners if config.keep_winner else []
        learn = learn and (candidates or not self.segments)
        self.firing, self.winners, self.sources, self.predictions = set(), [], sources, predictions
        bursting = set()
        for column in columns:
            cells = [(column, cell) for cell in range(config.cells_per_column)]
            predicted = [cell for cell in cells if cell in predictions]
            self.firing.update(predicted or cells)
            choices = [cell for cell in predicted or cells if cell in kept] or predicted or cells
            if predicted:
                segment = max((predictions[cell] for cell in choices), key=excitation.get)
                excited = excitation[segment]
            else:
                bursting.add(column)
                segment, excited = self.match_or_make(choices, learn)
            if learn:
                self.learn(segment, config.new_synapses - excited, candidates)
            self.winners.append(segment.cell)
        return bursting

    def match_or_make(self, cells, learn):
        own = [segment for segment in self.segments if segment.cell in cells]
        best = max(own, key=lambda segment: segment.count(self.sources, 0), default=None)
        if best and best.count(self.sources, 0) >= self.config.match_threshold:
            return best, best.count(self.sources, 0)
        cell = min(cells, key=lambda cell: sum(segment.cell == cell for segment in own))
        own = [segment for segment in own if segment.cell == cell]
        if not learn:
            return Segment(cell), 0
        if len(own) < self.config.max_segments:
            self.segments.append(Segment(cell))
            return self.segments[-1], 0
        weakest = min(own, key=lambda segment: segment.count(segment.synapses, units(self.config.connected)))
        weakest.synapses = {}
        return weakest, 0

    def learn(self, segment, draws, candidates):
        config = self.config
        segment.synapses = {
            source: clipped(
                old + (units(config.increment) if source in self.sources else -units(config.decrement))
            )
            for source, old in segment.synapses.items()
            if old > 0
        }
        left = len(candidates)
        while draws > 0 and left:
            place = self.draw(left)
            source = candidates[place]
            if config.distinct_draws:
                left -= 1
                candidates[place], candidates[left] = candidates[left], source
            if source not in segment.synapses or not config.distinct_draws:
                draws -= 1
            if len(segment.synapses) < config.max_synapses:
                segment.synapses.setdefault(source, units(config.initial))


def likelihoods(scores, config):
    means = [
        statistics.fmean(scores[max(row + 1 - config.averaging, 0) : row + 1]) for row in range(len(scores))
    ]
    first, tails = config.learning_rows + config.estimation_rows, []
    for row, recent in enumerate(means):
        if row < first:
            tails.append(0.5)
            continue
        fitted_at = row - (row - first) % config.refit_every
        sample = means[config.learning_rows : fitted_at][-config.history :]
        mean, variance = max(statistics.fmean(sample), 0.03), max(statistics.pvariance(sample), 0.0003)
        tails.append(0.5 * math.erfc(abs(recent - mean) / math.sqrt(2 * variance)))
    filtered = [1e-3 if max(pair) <= 1e-5 else pair[1] for pair in zip([0.5, *tails], tails, strict=False)]
    return [-math.log10(tail + 1e-10) / 10 for tail in filtered]


def run(config, values, timestamps, contexts):
    """Returns each row's score, and its (active, bursting) columns at the latest effective step."""
    pooler, memory = Pooler(config), Memory(config)
    value_table, time_table = config.value.table(), config.time.table()
    (low, high), padding = config.value_range, config.value.padding
    last_time, previous, was_bursting = set(), set(), set()
    scores, columns = [], []
    for value, timestamp, given in zip(values, timestamps, contexts, strict=True):
        place = ((value - low) / (high - low) + padding) / (1 + 2 * padding)
        inputs = bits_of(value_table[math.floor(min(max(place, 0), 1) * (len(value_table) - 1))])
        time = set()
        if timestamp is not None:
            time = bits_of(
                time_table[(timestamp.hour * 60 + timestamp.minute) * config.time.slots // 1440][
                    : config.time.bits
                ]
            )
            start, daily, weekend = config.time.bits, config.time.day_of_week, config.time.weekend
            time |= {start + timestamp.weekday() * daily + bit for bit in range(daily)}
            time |= {start + 7 * daily + (timestamp.weekday() >= 5) * weekend + bit for bit in range(weekend)}
        if config.time.role == "proximal":
            inputs |= {config.value.bits + bit for bit in time}
        context = [("time", bit) for bit in sorted(last_time) if config.time.role == "distal"]
        context += [("given", bit) for bit in sorted(given)]
        last_time = time

        active = pooler.winners(inputs)
        new, score = set(active) - previous, 0.0
        if len(new) / len(active) >= config.memory.effective_step:
            pooler.learn(active, inputs)
            bursting = memory.step(active, context)
            divisor = max(config.score.delta_floor * len(active), len(new))
            score = {
                "delta": len(bursting & new) / divisor,
                "raw": len(bursting) / len(active),
                "newly-bursting": min(len(bursting - was_bursting) / divisor, 1),
            }[config.score.measure]
            previous, was_bursting = set(active), bursting
        scores.append(score)
        columns.append((previous, was_bursting))

    if config.score.likelihood.enabled:
        scores = likelihoods(scores, config.score.likelihood)
    for row in range(1, len(values) if config.score.extreme_margin is not None else 0):
        least, greatest = min(values[:row]), max(values[:row])
        margin = config.score.extreme_margin * (greatest - least)
        if least < greatest and max(least - values[row], values[row] - greatest) > margin:
            scores[row] = 1.0
    return scores, columns
