"""Issues that stop a whole job."""

from .message import failed

MESSAGES = {
    "coordinates_misshapen": failed(
        "The coordinates have shape {shape}. Give one row of x, y and z per point."
    ),
    "landmark_count": failed(
        "There are {names} landmark names for {points} points. Give one each."
    ),
    "segments_differ": failed(
        "The subjects name different segments ({names}), which cannot be pooled as one shape. "
        "Give each subject one row, and make these its structures, with --structure NAME=SEGMENT "
        "for each. If they are one structure, give it one name or choose it by its label.",
        panel="The subjects name different segments ({names}), which cannot be pooled as one "
        "shape. Make each a structure. If they are one structure, give it one name.",
    ),
    "labels_differ": failed(
        "{first} and {second} take different labels from {file}, which cannot be pooled as one "
        "shape. Give each subject one row, and make these its structures, with --structure "
        "NAME=LABEL for each. If they are a left and a right, or two specimens, say so in the "
        "column 'side' or 'person'.",
        panel="{first} and {second} take different labels from {file}, which cannot be pooled as "
        "one shape. Make each a structure. If they are a left and a right, say so under Side.",
    ),
    "examples_in_doubt": failed(
        "Every example is in doubt, so nothing was learned. {subject}: {cause}"
    ),
    "no_examples": failed(
        "No sound subject has landmarks to learn from. Place them on at least one subject, and "
        "about five if you can; 'check' lists the files that were not used.",
        panel="No sound subject has landmarks to learn from. Place them on about five.",
    ),
    "no_template": failed("No template can be made. {subject}: {cause}"),
    "planes_leave_nothing": failed(
        "No surface is left once the cutting planes of {subject} are applied too. Move them so "
        "that every subject's planes enclose the same anatomy."
    ),
    "classifier_not_stored": failed(
        "That run used a scikit-learn classifier, which cannot be stored. Run it again with the "
        "built-in classifier, or with the new subjects included."
    ),
    "classifier_not_saved": failed(
        "A detector with a scikit-learn classifier cannot be saved, since nothing is stored as a "
        "pickle. Use it in this session, or train without the classifier."
    ),
}
