"""The one runner: source → model → sinks. It alone resumes, saves, heeds signals and follows incidents."""
