"""`htmdet tune`: choose the sensitivity and rules from the user's labels."""

from pathlib import Path
from typing import Annotated, Any

import typer

from htmdet.cli.options import (
    LabelColumn,
    LabelsPath,
    Ranges,
    expanding,
    file_options,
    given,
    option,
    rule_options,
)
from htmdet.errors import ConfigError
from htmdet.read.hints import Hints
from htmdet.stream.console import say
from htmdet.stream.files import STANDARD, refuse_overlap
lazy from htmdet.evaluate.show import print_json
lazy from htmdet.presets import make_config
lazy from htmdet.stream.rules_file import as_keywords
lazy from htmdet.tuning.files import read_cases
lazy from htmdet.tuning.search import choose_rules


@expanding("hints", file_options, without=["each"])
@expanding("rules", rule_options, without=["alarms_per_day"])
def tune(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The values, as for detect.")],
    *,
    labels: LabelsPath = None,
    label: LabelColumn = None,
    ranges: Ranges = None,
    out: Annotated[
        Path | None,
        option("Output", "FILE", "Where to write the rules; by default rules.toml, unless that exists."),
    ] = None,
    as_json: Annotated[
        bool, option("Output", None, "Print one JSON object and nothing else.", "--json")
    ] = False,
    split: Annotated[
        float | None, option("Choosing", "SHARE", "The share of the rows to choose on; 0.6 by default.")
    ] = None,
    false_cost: Annotated[
        float | None,
        option("Choosing", "COST", "Of a false incident, where a missed one costs 1; 0.25 by default."),
    ] = None,
    rules: dict[str, Any],
    hints: Hints,
) -> None:
    """Choose the sensitivity and rules from your labelled incidents, and write a file for --rules.

    A rule that you give here is kept as it is.
    """
    if out == STANDARD:
        raise ConfigError("--out takes the name of a file, not -")
    for name, source in (("the input", file), ("--labels", labels)):
        refuse_overlap({name: source, "--out": out})
    if out and not out.parent.is_dir():  # found out now, not after every run
        raise ConfigError(f"{out}: its folder does not exist")
    rules = as_keywords(rules)
    cases, new_model = read_cases(file, hints, labels, label, ranges or (), make_config(**rules), say)
    found = choose_rules(cases, new_model, rules, **given(split=split, false_cost=false_cost))
    if as_json:
        about = {"rules": found.rules, "too_few_labels": found.too_few_labels, "remarks": found.remarks}
        print_json({**about, "choices": found.table.to_dict("records")})
    else:
        print(found)
    target = out or Path("rules.toml")
    if found.too_few_labels:
        say("no rules were written")
    elif not out and target.exists():
        say(f"{target} exists and is left as it is: pass --out {target} to replace it")
    else:
        found.write(target)
        say(f"wrote {target}: pass it to detect as --rules {target}")
