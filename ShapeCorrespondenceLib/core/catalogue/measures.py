"""Issues of curves, regions and measurements."""

from .message import check, failed, note

MESSAGES = {
    "curves_off_shape": check(
        "These curves lie off its shape, by up to {gap:.3g} ({share:.0%} of its radius), and were "
        "not used: {names}. Draw them on this subject, in the frame and unit of its shape."
    ),
    "curves_disagree": check(
        "These curves do not run where the other examples' do: {names}. Check their names, and "
        "that each is drawn from end to end."
    ),
    "curves_closure_differs": check(
        "These curves are open on some subjects and closed on others, and were not used here: "
        "{names}. Draw each as the same kind of curve on all."
    ),
    "curves_estimated": note(
        "These curves cross a part that it lacks, where they are estimates, and are not measured: "
        "{names}."
    ),
    "curves_unknown": note("These curves were not learned from the examples, nor used: {names}."),
    "region_unknown": failed(
        "There is no region called '{name}'. Give {known}, or draw a closed curve with that name."
    ),
    "region_in_doubt": failed(
        "Every subject on which the curve '{name}' is drawn is in doubt, so its region is not "
        "known. Check those subjects, or draw the curve on others."
    ),
    "region_empty": failed(
        "Its curve '{name}' encloses nothing. Draw that curve on this subject, or leave it out."
    ),
    "measurement_undefined": failed("The measurement '{name}' {cause}. Correct its definition."),
}
