"""Where scores and incidents go."""
