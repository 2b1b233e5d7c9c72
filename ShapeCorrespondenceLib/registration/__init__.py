"""Registering a template to each subject: its pose, its side, and a smooth map."""
