"""One run of `htmdet detect`: read, skip what is seen, score, write, save."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from htmdet.alarms.stage import make_alarms
from htmdet.cli.job import STANDARD, Job
from htmdet.cli.keeper import Keeper
from htmdet.cli.outputs import Outputs, counted
from htmdet.cli.progress import Progress
from htmdet.cli.scorer import Scorer, choose_config, choose_hints
from htmdet.cli.stop import Stopped
from htmdet.errors import InputError
from htmdet.read.source import Source
from htmdet.read.table import is_live
from htmdet.write.incidents import Incident, printable


def say(remark: str) -> None:
    with suppress(BrokenPipeError):
        print(f"htmdet: {printable(remark)}", file=sys.stderr, flush=True)


class Watch:
    def __init__(self, job: Job, check_signals: Callable[[], None], remarks: bool = True) -> None:
        self.job, self.check_signals = job, check_signals
        self.say: Callable[[str], None] = say if remarks else lambda _: None
        self.outputs: Outputs | None = None

    def run(self) -> list[Incident]:
        job = self.job
        live = is_live(job.input)
        try:
            with ExitStack() as stack:
                self.keeper = Keeper(job.state, job.save_every, stack)
                self.progress = Progress(stack, wanted=not live)
                config = choose_config(job, self.keeper.saved)
                source = Source(job.input, choose_hints(job, self.keeper.saved), self.say, self._between_rows)
                scorer = Scorer(job, config, source.roles, self.keeper.saved)
                self.outputs = outputs = Outputs(job, source, make_alarms(config.alarm).threshold, stack)
                ending = self._score(source, scorer, outputs)
                if ending and not (live or job.state):
                    raise ending  # and the output files stay as they were
                outputs.finish()
                self.keeper.save()
            if job.state and (scorer.skipped or self.keeper.saved is not None):
                say(f"skipped {counted(scorer.skipped, 'row')} already seen")
            self.say(outputs.summary)
            if ending:
                raise ending
        except InputError as error:
            raise InputError(f"{'standard input' if job.input == STANDARD else job.input}: {error}") from None
        except Stopped as stopped:
            if stopped.exit_code and not live:  # a signal is how a live stream is meant to end
                say("stopped before the end of the file")
                sys.exit(stopped.exit_code)
        return self.outputs.incidents if self.outputs else []

    def _score(self, source: Source, scorer: Scorer, outputs: Outputs) -> Exception | None:
        """Returns what cut the run short, if the rows scored before it are still good."""
        done = 0
        try:
            for rows in source.in_time_order():
                done += len(rows)
                if len(rows := scorer.unseen(rows)):
                    outputs.add(scorer.score(rows))
                    self.keeper.note_learning(scorer.model)
                self.progress.show("scoring", done, source.rows)
                self._between_rows()
            outputs.wait()
        except (Stopped, InputError) as ending:
            return ending
        return None

    def _between_rows(self) -> None:
        self.check_signals()
        if self.outputs is None:
            self.progress.show("reading")
            return
        self.outputs.check()
        # The state must never be ahead of the output, or a crash would lose the rows between.
        if self.keeper.due and not self.outputs.holds_rows_back:
            self.outputs.wait()
            self.keeper.save()
