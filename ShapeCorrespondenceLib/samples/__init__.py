"""Generated cohorts with known answers."""
