"""The errors that users see."""


class ShapeCorrespondenceError(Exception):
    """A problem that the user can mend. The message gives the cause, then the remedy."""


class Cancelled(Exception):
    """The user stopped the job. The same call resumes it."""
