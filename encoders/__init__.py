"""A number, a time or a category as active bits.

The classes follow the `Encoder` protocol. The functions of the same names make their look-up tables:
boolean arrays with a row for each bucket and a column for each bit.
"""

from .category import CATEGORY_BITS, CategoryEncoder, categories
from .described import describe, from_description
from .number import NumberEncoder, RandomDistributedEncoder, SampledLinearEncoder, ScalarEncoder, bucket_of
from .protocol import Encoder, JoinedEncoder, active_bits, as_indices, encode_all
from .random_distributed import random_distributed
from .sampled_linear import sampled_linear
from .scalar import scalar
from .tables import pack_words, scramble
from .times import DayOfWeekEncoder, TimeOfDayEncoder, WeekendEncoder

__all__ = [
    "CATEGORY_BITS",
    "CategoryEncoder",
    "DayOfWeekEncoder",
    "Encoder",
    "JoinedEncoder",
    "NumberEncoder",
    "RandomDistributedEncoder",
    "SampledLinearEncoder",
    "ScalarEncoder",
    "TimeOfDayEncoder",
    "WeekendEncoder",
    "active_bits",
    "as_indices",
    "bucket_of",
    "categories",
    "describe",
    "encode_all",
    "from_description",
    "pack_words",
    "random_distributed",
    "sampled_linear",
    "scalar",
    "scramble",
]
