"""The landmark detector: learns from examples, places, and states its errors."""
