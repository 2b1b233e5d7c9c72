"""Issues of several structures, of labels, and of values on the surface."""

from .message import check, failed

MESSAGES = {
    "structure_missing": failed(
        "It has no file in the folder of the structure {name}. Add one, or leave the subject out."
    ),
    "sides_differ": check(
        "This structure fits the other side than the subject's {other} does. Check that both "
        "files are of one subject and one side."
    ),
    "structures_in_planes": check(
        "Its outlines do not lie in one plane, as the contours of one model must. Draw them on "
        "one slice, or run a study for each."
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
