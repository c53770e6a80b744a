"""What `tune` found: as a table, in words, and as a rules file."""

import json
import os
import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from htmdet.alarms.settings import RULES
from htmdet.state.atomic import replacing

LEAST_LABELS = 3
"""With fewer labelled incidents in the earlier part, nothing is chosen."""
AMPLE_LABELS = 10

Rules = dict[str, Any]


class Counts(NamedTuple):
    labelled: int
    caught: int
    """Labelled incidents that one of the detector's overlaps."""
    false: int
    """The detector's incidents that overlap no label."""

    def cost(self, false_cost: float) -> float:
        return self.labelled - self.caught + false_cost * self.false


@dataclass(frozen=True, repr=False)
class Tuning:
    chosen: Rules
    """What `tune` changed. It is empty if the defaults stay."""
    given: dict[str, Any]
    tried: list[tuple[Rules, Counts]]
    """On the earlier part, the defaults first."""
    later_default: Counts
    later_chosen: Counts
    split: float
    false_cost: float

    @property
    def rules(self) -> Rules:
        """The rules given and those chosen, as keywords for `Detector` or `configure`."""
        given = {name: value for name, value in self.given.items() if name in RULES and value is not None}
        return given | self.chosen

    @property
    def too_few_labels(self) -> bool:
        return self.tried[0][1].labelled < LEAST_LABELS

    @property
    def table(self) -> pd.DataFrame:
        """A row for each choice on the earlier part, then the defaults and the chosen on the later one."""
        later: list[tuple[Rules, Counts]] = [({}, self.later_default)]
        later += [(self.chosen, self.later_chosen)] * bool(self.chosen)
        return pd.DataFrame(
            {"part": part, "rules": _name(rules), **counts._asdict()}
            | {"cost": counts.cost(self.false_cost), "chosen": rules == self.chosen}
            for part, results in (("earlier", self.tried), ("later", later))
            for rules, counts in results
        )

    @property
    def remarks(self) -> list[str]:
        earlier, default, chosen = self.tried[0][1].labelled, self.later_default, self.later_chosen
        if self.too_few_labels:
            return [
                f"Too few labels: the earlier part has {earlier}, and a choice needs {LEAST_LABELS}. "
                "The defaults are kept."
            ]
        remarks = [
            f"Chosen: {_name(self.chosen)}." if self.chosen else "No choice clearly beats the defaults."
        ]
        if self.chosen and default.labelled:
            gain = default.cost(self.false_cost) - chosen.cost(self.false_cost)
            verdict = "better than" if gain > 0 else "worse than" if gain < 0 else "the same as"
            advice = ", so the defaults may serve you better" * (gain < 0)
            remarks.append(f"On the later part it does {verdict} the defaults{advice}.")
        if "direction" in self.chosen:
            ignored = "drop" if self.chosen["direction"] == "up" else "rise"
            remarks.append(
                f"No {ignored} will alarm, however large. If one would matter, give direction both."
            )
        if earlier < AMPLE_LABELS:
            remarks.append(
                f"Too few labels to be sure: the earlier part has {earlier}; {AMPLE_LABELS} would be safer."
            )
        if default.labelled < LEAST_LABELS:
            remarks.append(f"Too few labels to test the choice: the later part has {default.labelled}.")
        return remarks

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write `rules` as a file for `--rules`."""
        comments = textwrap.wrap(" ".join(["Written by htmdet tune.", *self.remarks]), 100)
        lines = [f"# {line}" for line in comments]
        lines += [f"{name} = {json.dumps(value, default=str)}" for name, value in self.rules.items()]
        with replacing(path) as file:
            file.write("\n".join([*lines, ""]).encode())

    def __repr__(self) -> str:
        titles = {
            "earlier": f"Choosing on the first {self.split:.0%} of the rows",
            "later": f"Testing on the last {1 - self.split:.0%}",
        }
        lines = []
        for part, rows in self.table.groupby("part"):
            lines += [f"{titles[str(part)]}. Labelled incidents: {rows['labelled'].iloc[0]:,}", ""]
            lines.append("  caught   false    cost  rules")
            lines += [
                f"{' *'[row['chosen']]}{row['caught']:7,}{row['false']:8,}{row['cost']:8.2f}  {row['rules']}"
                for row in rows.to_dict("records")
            ]
            lines.append("")
        cost = f"The cost is 1 for each missed incident and {self.false_cost:g} for each false one."
        return "\n".join([*lines, cost, *self.remarks])


def _name(rules: Rules) -> str:
    return ", ".join(f"{name}={value}" for name, value in rules.items()) or "defaults"
