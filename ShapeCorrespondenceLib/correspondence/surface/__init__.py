"""Corresponding points on surfaces, from a template mesh. Start reading at `method`."""
