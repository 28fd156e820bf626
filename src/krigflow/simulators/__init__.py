"""Calling a simulator, and knowing whether it has changed."""
