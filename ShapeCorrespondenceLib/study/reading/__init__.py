"""From a study's files to subjects that are paired, repaired and checked."""
