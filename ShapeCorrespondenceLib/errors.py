"""The errors that users see."""

from typing import Any


class ShapeCorrespondenceError(Exception):
    """A problem that the user can mend. The message gives the cause, then the remedy.

    It is made from an `Issue`, or from a sentence.
    """

    @property
    def issue(self) -> Any:
        """The `Issue` that it was made from, or None."""
        return next((cause for cause in self.args if hasattr(cause, "code")), None)

    @property
    def code(self) -> str | None:
        """The code of its issue, as listed in docs/quality-flags.md."""
        return self.issue.code if self.issue else None


class DoubtfulSubject(UserWarning):
    """A subject in memory was flagged or failed. Results on disk say so in subjects.csv."""


class Cancelled(Exception):
    """The user stopped the job. The same call resumes it."""
