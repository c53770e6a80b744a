"""The spatial pooler and the temporal memory."""
