"""A study on its way to results: `study`, `reading`, `job`, `writing`, `results`, `analysis`."""
