"""Shape models, designs and tests: arrays and samples in, values out, and no folders."""
