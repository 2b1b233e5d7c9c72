"""Running jobs in the background, on Qt's event loop."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import qt
import slicer

from ShapeCorrespondenceLib import Cancelled, ShapeCorrespondenceError

from ..logic import workspace
from ..logic.jobs import LIBRARY_PARENT, Command, Job, Progress
from ..translation import _

_TURN_SECONDS = 0.05  # Work between two repaints; the window still feels live.
_GRACE_MS = 2000  # How long a cancelled child may take over its step before it is ended.


class QtRunner:
    """Runs one job at a time and returns at once. Closing the scene or Slicer stops the job."""

    def __init__(self) -> None:
        # Not a base class: a Python subclass of QObject that outlives Python crashes Slicer's exit.
        self._owner = qt.QObject()
        self.listeners: list[Callable[[], None]] = []
        """Called when a job starts, moves on or ends."""
        self.progress = Progress("")
        self._job: Job | None = None
        self._child: tuple[Command, Any] | None = None
        self._onEnd: list[Callable[[Exception | None], None]] = []
        self._turn = singleShotTimer(0, self._advance, self._owner)
        self._grace = singleShotTimer(_GRACE_MS, self._kill, self._owner)
        slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.StartCloseEvent, lambda *_: self.abort())
        slicer.app.connect("aboutToQuit()", self._quit)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def command(self) -> Command | None:
        """What the child process is doing, while there is one."""
        return self._child[0] if self._child else None

    def run(self, job: Job) -> None:
        if self.busy:
            raise ShapeCorrespondenceError(_("A job is running. Wait for it, or cancel it."))
        self._job = job
        self._report(Progress(_("Starting")))
        self._turn.start()

    def whenEnded(self, callback: Callable[[Exception | None], None]) -> None:
        """Call back once the present job ends, with the error if it did not succeed."""
        self._onEnd.append(callback)

    def cancel(self) -> None:
        if self._child:
            self._child[0].stop()
            self._grace.start()
            self._report(Progress(_("Cancelling")))
        elif self.busy:
            self._end(Cancelled())

    def abort(self) -> None:
        """Cancel, and wait until the child has gone."""
        self.cancel()
        if self._child:
            command, process = self._child
            if command.pid is None:
                process.waitForReadyRead(_GRACE_MS)
            self._kill()

    def _quit(self) -> None:
        self.abort()
        workspace.clear()

    def _advance(self) -> None:
        deadline = time.monotonic() + _TURN_SECONDS
        try:
            for step in self._job or ():
                if isinstance(step, Command):
                    self._start(step)
                    return
                if time.monotonic() > deadline:
                    self._report(step)
                    self._turn.start()
                    return
        except Exception as error:
            self._end(error)
        else:
            self._end(None)

    def _start(self, command: Command) -> None:
        process = qt.QProcess(self._owner)
        process.setProcessChannelMode(qt.QProcess.MergedChannels)
        process.setWorkingDirectory(str(LIBRARY_PARENT))
        process.connect("readyReadStandardOutput()", self._read)
        process.connect("finished(int,QProcess::ExitStatus)", self._finished)
        self._child = command, process
        process.start(command.program, command.arguments)
        if not process.waitForStarted():
            raise ShapeCorrespondenceError(
                _("Cannot start {program}. Install Slicer again.").format(program=command.program)
            )
        self._report(command.progress)

    def _read(self) -> None:
        if self._child:
            command, process = self._child
            command.read(process.readAllStandardOutput().data())
            if not self._grace.isActive():
                self._report(command.progress)

    def _finished(self, exitCode: int, exitStatus: int) -> None:
        if not self._child:
            return
        self._read()
        command = self._child[0]
        self._releaseChild()
        try:
            # After a crash the code is a signal's number, which may look like success.
            command.check(exitCode if exitStatus == qt.QProcess.NormalExit else -1)
        except (Cancelled, ShapeCorrespondenceError) as error:
            self._end(error)
        else:
            self._turn.start()

    def _kill(self) -> None:
        if self._child:
            command, process = self._child
            command.kill()
            if not process.waitForFinished(_GRACE_MS):
                process.kill()
                process.waitForFinished(_GRACE_MS)

    def _releaseChild(self) -> None:
        self._grace.stop()
        if self._child:
            self._child[1].deleteLater()
            self._child = None

    def _report(self, progress: Progress) -> None:
        self.progress = progress
        for listener in self.listeners:
            listener()

    def _end(self, error: Exception | None) -> None:
        job, onEnd, self._job, self._onEnd = self._job, self._onEnd, None, []
        self._turn.stop()
        self._releaseChild()
        if job:
            job.close()
        self._report(Progress(""))
        for callback in onEnd:
            callback(error)
        if error and not onEnd and not isinstance(error, Cancelled):
            raise error  # The job was started from the console, which will print this.


def singleShotTimer(milliseconds: int, action: Callable[[], None], parent: Any) -> Any:
    timer = qt.QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.connect("timeout()", action)
    return timer


@cache
def sharedRunner() -> QtRunner:
    """The runner of all four panels: they work on one study, so their jobs must not overlap."""
    return QtRunner()
