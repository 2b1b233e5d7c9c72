"""The colours of the figures and the report, all of which suit colour-blind readers."""

CATEGORIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
"""Okabe and Ito's, without the yellow that white paper hides."""
DIVERGING = ("#2166ac", "#67a9cf", "#f0f0f0", "#ef8a62", "#b2182b")
"""ColorBrewer's blue to red, for inward to outward."""
SEQUENTIAL = ("#f0f0f0", "#fecc5c", "#fd8d3c", "#e31a1c", "#800026")
PLAIN, UNKNOWN, GREY, INK = "#e8e2d4", "#8c8c8c", "#8a949c", "#1c2630"
PLACED, FOUND = CATEGORIES[0], CATEGORIES[1]
PALE = 0.35
"""How much of its colour a point keeps where it is not significant."""
