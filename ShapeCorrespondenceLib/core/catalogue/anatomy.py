"""Issues of several structures, of labels, and of values on the surface."""

from .message import check, failed, note

MESSAGES = {
    "structure_missing": failed(
        "It has no file in the folder of the structure {name}. Add one, or leave the subject out."
    ),
    "sides_differ": check(
        "This structure fits the other side than the subject's {other} does. Check that both "
        "files are of one subject and one side."
    ),
    "structure_turned": check(
        "Its {name} is turned by {angle:.0f} degrees from its usual pose on the {base}, so one of "
        "them may be fitted the wrong way round. Place three landmarks on each, here and on one "
        "other subject. If the pose is real, accept the subject."
    ),
    "structure_apart": check(
        "Its {name} lies far from its usual place beside the {base}. Check that both files are of "
        "one scan, and in one coordinate system. If the place is real, accept the subject."
    ),
    "structures_in_planes": check(
        "Its outlines do not lie in one plane, as the contours of one model must. Draw them on "
        "one slice, or run a study for each."
    ),
    "ring_without_hole": failed(
        "Most subjects' masks are rings, but this one has no hole, and so no inner wall. Close "
        "the gap in its wall, or erase its cavity."
    ),
    "ring_with_holes": failed(
        "Most subjects' masks are rings with one hole, but this one has several of like size. "
        "Join them, or fill those that do not belong."
    ),
    "labels_disagree": check(
        "{share:.0%} of its points have another label than the cohort usually has there. Its "
        "labels may be swapped, or its fit the wrong way round. Check the labels, or place three "
        "landmarks that lie far apart on it and on one other subject."
    ),
    "labels_lacking": note(
        "It lacks the cohort's labels ({names}), so they did not guide its fit."
    ),
    "field_lacking": note(
        "It has no image or array to take {name} from, and is left out of tests of that."
    ),
    "structures_of_two_kinds": failed(
        "The structure {contour} is a contour and {surface} is a surface, and one model holds one "
        "kind. Run a study for each."
    ),
    "structures_unlike_source": failed(
        "The detector or run has {wanted}, but this study has {given}. Give the same, each "
        "structure in a folder of its name under shapes, or with --structure NAME=SEGMENT.",
        panel="The detector or run has {wanted}, but this study has {given}. Give the same.",
    ),
}
