"""What the user is told about a doubtful match, whether of the template or of an example."""

from ...core.issues import Issue
from ...geometry.sides import WRONG_SIDE

# With less of a template than this, a specimen's pose and identity are guesses.
LEAST_PRESENT = 0.5
DOUBTS = {
    "pose": Issue.of("pose_in_doubt"),
    "template pose": Issue.of("template_pose_in_doubt"),
    "side": Issue.of("nearly_symmetric"),
    "likely side": Issue.of("side_in_doubt"),
    "cut": Issue.of("cut_unlike_examples"),
    "declared": WRONG_SIDE,
}
