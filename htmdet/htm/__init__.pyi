from .spatial_pooler import SpatialPooler as SpatialPooler
from .temporal_memory import MemoryRun as MemoryRun
from .temporal_memory import MemoryStep as MemoryStep
from .temporal_memory import TemporalMemory as TemporalMemory
from .views import LayerView as LayerView
from .views import Segment as Segment
