"""Corresponding points on contours, by minimum description length. Start reading at `method`."""
