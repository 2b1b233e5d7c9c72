"""Measurements that are defined once, by name, and taken on every subject."""
