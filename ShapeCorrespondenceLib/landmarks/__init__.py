"""Multi-atlas landmark transfer, for contours and surfaces alike.

1. `atlases` selects examples, and has each vote on every subject through the `Matcher`.
2. `consistency` holds each placed landmark against the other examples' votes.
3. `fusion` combines the votes, and `contour` or `surface` refines the result by local features.
4. `detector` learns those steps and their `calibration`, by leaving each example out.
"""
