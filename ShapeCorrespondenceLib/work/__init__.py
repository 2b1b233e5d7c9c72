"""Running steps: in parallel, resumably, and stored without pickles."""
