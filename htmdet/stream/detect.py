"""One run of `htmdet detect`: a job's source and sinks, put together."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from htmdet.config import Config
from htmdet.errors import ConfigError, HtmdetError, InputError, StateError
from htmdet.models.fleet import KeyLimitError
from htmdet.presets import make_config
from htmdet.stream.console import counted, say
from htmdet.stream.files import STANDARD, is_standard_output
from htmdet.stream.interface import Sink
from htmdet.stream.interrupts import Stopped
from htmdet.stream.job import Job
from htmdet.stream.runner import Runner
from htmdet.stream.sinks.line_protocol import LineProtocolFile
from htmdet.stream.sinks.scores import ScoreFile
from htmdet.stream.sinks.terminal import Terminal
from htmdet.stream.sources.table import TableSource
lazy from htmdet.stream.sinks.delivery import delivery_sinks
lazy from htmdet.stream.sinks.report import ReportFile

OPTION_OF_SETTING = {"seed": "--seed", "value_range": "--range"}


def run_job(job: Job, remark: Callable[[str], None] = say, more_sinks: Sequence[Sink] = ()) -> int:
    """Returns the exit code."""
    try:
        with Runner("detect", job.options) as runner:
            config = _choose_config(job, runner)
            source = TableSource(job.input, job.hints, config, job.max_keys, job.drop_idle, remark)
            terminal, sinks = _sinks(job, source)
            code = runner.run(source, [*sinks, *more_sinks], source.endless or bool(job.options.state))
        if runner.resumed:
            say(f"skipped {counted(source.skipped, 'row')} already seen")
        remark(terminal.summary)
    except Stopped as stopped:
        code = stopped.exit_code
    except KeyLimitError as error:
        raise InputError(
            f"{job.input_name}: {error.problem}: raise --max-keys, or pass --drop-idle"
        ) from None
    except InputError as error:
        raise InputError(f"{job.input_name}: {error}") from None
    except MemoryError:
        raise HtmdetError(f"{job.input_name}: out of memory") from None
    if code:
        say("stopped before the end of the file")
    return code


def _choose_config(job: Job, runner: Runner) -> Config:
    if runner.model is None:
        config = make_config(job.preset or "default", **{**job.settings, **runner.rulebook.given})
        if config.needs_range and config.value_range is None:
            raise ConfigError(
                f"the {config.preset} preset needs --range LOW HIGH; the default preset needs none"
            )
        return config
    config = runner.model.config
    changed = [
        OPTION_OF_SETTING.get(name, f"--set {name}")
        for name, value in job.settings.items()
        if make_config(config, **{name: value}) != config
    ]
    if changed := changed + ["--preset"] * (job.preset not in (None, config.preset)):
        raise StateError(
            f"{job.options.state} was made with another {changed[0]}: leave it out, or start a new state"
        )
    return config


def _sinks(job: Job, source: TableSource) -> tuple[Terminal, list[Sink]]:
    events_on_stdout = is_standard_output(job.events)
    out = job.out or (None if events_on_stdout or sys.stdout.isatty() else STANDARD)
    terminal = Terminal(
        sys.stderr if events_on_stdout or is_standard_output(out) else sys.stdout, source.endless
    )
    sinks: list[Sink] = [terminal]
    if out:
        sinks.insert(0, LineProtocolFile(out, source))
        others = job.report or job.events or job.notify
        sinks.insert(
            0, ScoreFile(out, source, needed=source.endless or bool(job.options.state) or not others)
        )
    if job.report:
        sinks.append(ReportFile(job.report, Path(job.input_name).name, source, lambda: terminal.summary))
    if job.events or job.notify:
        sinks += delivery_sinks(job.events, job.notify, Path(job.input_name).name)
    return terminal, sinks
