from .benchmark import Run as Run
from .benchmark import run as run
from .benchmark import score as score
from .comparison import compare as compare
from .corpus import Corpus as Corpus
from .corpus import load_corpus as load_corpus
from .sweeps.execute import sweep as sweep
from .sweeps.results import SweepResult as SweepResult
