"""The two papers' methods and their baselines, each a strategy for `correspondence.cohort`."""
