"""What the user is told about a doubtful match, whether of the template or of an example."""

from ...geometry.sides import WRONG_SIDE
from ...geometry.subject import Note

# With less of a template than this, a specimen's pose and identity are guesses.
LEAST_PRESENT = 0.5
WRONG_STRUCTURE = (
    "This may be another structure, or the wrong pose or side. Check the file and its side, or "
    "place four or more landmarks on it."
)
DOUBTS = {
    "pose": Note(
        "Two quite different poses fit it equally well, so its landmarks may be the wrong way "
        "round. Look at them, and place three that lie far apart.",
        flag=True,
    ),
    "template pose": Note(
        "Two quite different poses fit it equally well, so its points may be the wrong way round. "
        "Place three landmarks that lie far apart on it and on the template.",
        flag=True,
    ),
    "side": Note(
        "Its mirror image fits a little better, but the shape is so nearly symmetric that it was "
        "not reflected. If it is of the other side, say so in the column 'side'."
    ),
    "likely side": Note(
        "Its mirror image fits an example better, but not decisively, so its side is in doubt. "
        "Give it in the column 'side', or place four landmarks that lie far apart.",
        flag=True,
    ),
    "cut": Note(
        "It ends in a flat face that the examples lack, as if it had been cut off and closed, and "
        "landmarks near that face may be squashed onto it. Delete the face so that the edge is "
        "open, or leave it out.",
        flag=True,
    ),
    "declared": WRONG_SIDE,
}
