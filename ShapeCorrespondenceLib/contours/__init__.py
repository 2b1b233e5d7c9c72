"""Correspondence and learned landmarks on plane curves."""
