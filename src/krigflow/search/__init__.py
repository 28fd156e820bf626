"""Acquisitions: where to run next, and at which level."""
