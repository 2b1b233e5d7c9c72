"""Contour correspondence. `pipeline` and `knowledge` take a cohort through these steps, in order.

1. `outline` puts each contour in standard form, in the plane that `frame` gives it.
2. `atlas` chooses a few outlines, to which `pose` turns every other, by `elastic` matching.
3. For `joint`, `finder` learns the landmarks, and `chain` places them together on each `subject`.
4. `cohort` lays out the points, and `groupwise` slides them to shorten the description length.
5. For `mdl` and `guided`, `transfer` then carries the landmarks, and `guidance` moves them.
"""
