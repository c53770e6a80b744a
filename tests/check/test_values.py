import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.check.values import check_value, check_values
from htmdet.errors import InputError, InputTypeError

MISSING = [None, math.nan, math.inf, -math.inf, pd.NA, pd.NaT, np.float32("inf"), 10**400, Decimal("NaN")]
WRONG = ["1.5", b"1", 1j, [1.0], {}, object(), pd.Timestamp(0), np.timedelta64(1, "s")]


@pytest.mark.parametrize("value", MISSING, ids=lambda value: type(value).__name__)
def test_missing(value):
    assert math.isnan(check_value(value))
    np.testing.assert_array_equal(check_values([1, value]), [1, np.nan])


@pytest.mark.parametrize("value", [1, True, np.True_, np.uint8(1), Decimal(1), Fraction(1), np.array(1.0)])
def test_every_real_number_becomes_a_float(value):
    assert type(check_value(value)) is float
    assert check_value(value) == check_values([value])[0] == 1


@pytest.mark.parametrize("value", WRONG, ids=lambda value: type(value).__name__)
def test_wrong_type(value):
    with pytest.raises(InputTypeError, match="must be a number"):
        check_value(value)
    with pytest.raises(InputTypeError, match="position 1"):
        check_values([1.0, value])


@pytest.mark.parametrize(
    "values",
    [
        pd.Series([1, None], dtype="Int64"),
        pd.Series([1, None], dtype="float64[pyarrow]"),
        pd.Series([True, None], dtype="boolean"),
        pd.Series([1, None], dtype="category"),
        np.ma.array([1, 2], mask=[False, True]),
        np.array([1, np.inf], ">f4"),
        np.array([1, np.nan], np.float16),
        pa.array([1, None]),
        (1, None),
        iter([1, None]),
    ],
)
def test_containers(values):
    np.testing.assert_array_equal(check_values(values), [1, np.nan])


@pytest.mark.parametrize(
    "values",
    [1.0, "12", {1: 2}, None, np.zeros((2, 2)), pd.DataFrame([[1, 2]]), np.array(["1"]), np.array([1j])],
)
def test_not_a_column_of_numbers(values):
    with pytest.raises(InputError):
        check_values(values)


def test_input_is_not_written_to():
    values = np.array([1.0, np.inf, 2.0, 3.0])
    values.flags.writeable = False
    checked = check_values(values[::-1])
    assert values[1] == np.inf
    assert checked.flags.writeable and checked.flags.c_contiguous


@given(st.lists(st.one_of(st.floats(), st.integers(), st.none(), st.booleans())))
def test_a_column_equals_its_rows(values):
    np.testing.assert_array_equal(check_values(values), [check_value(value) for value in values])
