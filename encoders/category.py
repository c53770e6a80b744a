"""Any number of categories at once, in a fixed number of active bits."""

import numpy as np

FIELDS = 8
FIELD_BITS = 32
CATEGORY_BITS = FIELDS * FIELD_BITS


def categories(codes: np.ndarray) -> np.ndarray:
    """A row of bits for each row of `codes` [row, column]: one bit in each of FIELDS fields.

    The columns take turns at the fields, and share them if they are more. Different whole codes below
    FIELD_BITS share no bit of their fields. Codes less than 1 apart share some, which suits a reading.
    """
    columns = codes.shape[1]
    turns = np.arange(-(-columns // FIELDS) * FIELDS)
    steps = np.floor(codes[:, turns % columns] + turns % FIELDS / FIELDS).astype(np.int64)
    odd = 2 * (turns // FIELDS) + 1  # so that columns which share a field seldom cancel
    places = (steps * odd).reshape(len(codes), len(turns) // FIELDS, FIELDS).sum(axis=1) % FIELD_BITS
    return (places[..., None] == np.arange(FIELD_BITS)).reshape(len(codes), CATEGORY_BITS)
