"""The default detector's first stage: ways of looking at a stream, and what is usual in each."""
