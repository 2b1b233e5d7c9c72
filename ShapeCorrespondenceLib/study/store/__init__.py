"""The files that hold what was learned: a detector, and a run's reference."""
