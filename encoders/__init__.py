"""A number, a time or a category as active bits.

Each encoder is a look-up table: a boolean array with a row per bucket and a column per bit.
"""

from .category import CATEGORY_BITS, categories
from .random_distributed import random_distributed
from .sampled_linear import sampled_linear
from .scalar import scalar
from .tables import pack_words, scramble

__all__ = [
    "CATEGORY_BITS",
    "categories",
    "pack_words",
    "random_distributed",
    "sampled_linear",
    "scalar",
    "scramble",
]
