"""Service metrics with known right results: made up, or real with a fault put in.

>>> case = make_case("spike", seed=0)
>>> shortfalls(case, {"alarm": case.faulty, "incident": case.faulty})
[]
>>> shortfalls(case, {"alarm": case.faulty & False, "incident": case.faulty})
['missed']
"""

from nab_runner.scenarios.case import Case, shortfalls
from nab_runner.scenarios.draw import KINDS, make_case
from nab_runner.scenarios.injection import FAULTS, inject

__all__ = ["FAULTS", "KINDS", "Case", "inject", "make_case", "shortfalls"]
