import numba
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet.compiled import bits

words = st.integers(-(2**63), 2**63 - 1)
portable_extract, portable_deposit = numba.njit(bits._extract), numba.njit(bits._deposit)


@numba.njit
def native(word, mask):
    return bits.extract(word, mask), bits.deposit(word, mask)


@settings(max_examples=300)
@given(words, words)
def test_extract_and_deposit_agree_with_and_without_the_instructions(word, mask):
    places = [place for place in range(64) if mask >> place & 1]
    extracted = sum((word >> place & 1) << rank for rank, place in enumerate(places))
    deposited = sum((word >> rank & 1) << place for rank, place in enumerate(places))
    for results in (native(word, mask), (portable_extract(word, mask), portable_deposit(word, mask))):
        assert [result % 2**64 for result in results] == [extracted, deposited]


def test_the_instructions_are_used_only_where_they_are_fast():
    processors = ["znver1", "znver2", "znver3", "haswell"]
    assert [bits.has_fast_bmi2(name, "+avx2,+bmi2") for name in processors] == [False, False, True, True]
    assert not bits.has_fast_bmi2("ivybridge", "+avx,-bmi2")
