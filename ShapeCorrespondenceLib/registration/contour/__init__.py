"""Elastic matching of outlines. Start reading at `matcher`."""
