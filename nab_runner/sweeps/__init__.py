"""Parameter sweeps: plan the variants, run and keep each cell, then compare them with the baseline."""
