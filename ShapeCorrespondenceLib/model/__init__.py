"""The shape model, description length, quality measures and statistical tests."""
