"""Subjects, the run, quality control and the results folder."""
