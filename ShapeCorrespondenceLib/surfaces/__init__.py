"""Surface correspondence. `pipeline` takes a cohort through these steps, in order.

1. `guides` describes each subject, and `detection` finds the landmarks that it lacks.
2. `template` chooses and remeshes one subject; `groupwise` replaces it with the cohort's mean.
3. `starts` fits that smoothly to each subject, by `matching`, which also settles the side.
4. `placing` puts its points on the subject as `sites`: `variation` slides them, `extent` and
   `caps` find what is missing, `tightening` and `pins` close the gap, `restoration` evens them.
5. `outcome` prunes each fit to the `region`, takes its `measures` and raises its `flags`.
"""
