"""Several channels of one system, watched together."""
