"""Turn what callers pass into plain arrays, or say what is wrong with it. Inputs are never written to."""
