"""Send events to webhooks and chat services (receivers), from a queue that outlasts failures (outbox)."""
