"""Plumbing that knows nothing of active learning. Import each module by its name."""
