"""What to expect of a stream now, and how widely."""
