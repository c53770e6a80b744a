"""NASA's SMAP and MSL telemetry, as published by Hundman et al. (2018)."""
