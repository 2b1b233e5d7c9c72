"""From a formula and covariates to the design of a test."""
