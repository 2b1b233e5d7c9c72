"""Shapes, landmarks and the geometry on them. Coordinates are RAS."""
