"""Files kept inside the scene, so that they are saved with it and travel in an .mrb."""

from __future__ import annotations

import base64
import io
import shutil
import uuid
import zipfile
from collections.abc import Generator, Mapping
from pathlib import Path

import slicer

from ShapeCorrespondenceLib import ShapeCorrespondenceError, host

from ..translation import _
from . import workspace
from .jobs import Job, Progress
from .nodes import Folder, Node, removeNode

_STAMP = "ShapeCorrespondence.Stamp"
_LINK = "ShapeCorrespondence.Link"
_PIECE_BYTES = 3 * 2**21  # A multiple of three, so that the pieces' base64 can be joined.


class Archive:
    """A set of files, held as a base64 zip in a text node that `owner` refers to.

    A text node is the one kind that carries any content through every way of saving a scene, also
    in a Slicer without this extension.
    """

    def __init__(self, owner: Node, role: str) -> None:
        self._owner, self._role = owner, role

    @property
    def stamp(self) -> str | None:
        """Changes whenever the files do. None if nothing is stored."""
        node = self._owner.GetNodeReference(self._role)
        return node.GetAttribute(_STAMP) if node else None

    @property
    def linked(self) -> Path | None:
        """The user's folder in which the files are, if they are not in the scene."""
        node = self._owner.GetNodeReference(self._role)
        return Path(node.GetText() or "") if node and node.GetAttribute(_LINK) else None

    @property
    def folder(self) -> Path | None:
        """The files, unpacked for reading. None if nothing is stored."""
        if self.stamp is None or self.linked:
            return self.linked
        path = self._place(self.stamp)
        if not path.is_dir():
            host.move(self._unpack(), path)
        return path

    def store(self, files: Mapping[str, Path]) -> Job:
        """Replace the contents by `files`, which are keyed by relative path."""
        stamp = uuid.uuid4().hex
        with workspace.scratch() as scratch:
            packed, unpacked = scratch / "files.zip", scratch / "files"
            unpacked.mkdir()
            with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                for done, (name, path) in enumerate(files.items()):
                    yield Progress(_("Storing in the scene"), done, 2 * len(files))
                    archive.write(path, name)
            # On Windows, a zip that is still open for writing cannot give back a file in a folder.
            with zipfile.ZipFile(packed) as archive:
                for done, member in enumerate(archive.infolist(), len(files)):
                    yield Progress(_("Storing in the scene"), done, 2 * len(files))
                    archive.extract(member, unpacked)
            text = yield from _encode(packed)
            host.move(unpacked, self._place(stamp))
        self._hold(text, stamp)

    def link(self, folder: Path) -> None:
        """Replace the contents by the path of a folder that is too large for a scene."""
        self._hold(folder.resolve().as_posix(), uuid.uuid4().hex, linked=True)

    def _hold(self, text: str, stamp: str, *, linked: bool = False) -> None:
        self.clear()
        folder = Folder(self._owner, "stored", _("Stored files"))
        node = folder.add("vtkMRMLTextNode", f"{self._owner.GetName()} {self._role}")
        node.SetForceCreateStorageNode(slicer.vtkMRMLTextNode.CreateStorageNodeAlways)
        node.SetText(text)
        node.SetAttribute(_STAMP, stamp)
        node.SetAttribute(_LINK, "yes" if linked else None)
        self._owner.SetNodeReferenceID(self._role, node.GetID())
        self._owner.Modified()

    def clear(self) -> None:
        if self.stamp is not None:
            shutil.rmtree(self._place(self.stamp), ignore_errors=True)
            removeNode(self._owner.GetNodeReference(self._role))

    def _unpack(self) -> Path:
        node, target = self._owner.GetNodeReference(self._role), workspace.freshFolder()
        try:
            with zipfile.ZipFile(io.BytesIO(base64.b64decode(node.GetText()))) as archive:
                archive.extractall(target)
        except (ValueError, zipfile.BadZipFile) as error:
            raise ShapeCorrespondenceError(
                _(
                    "The scene's node '{name}' is empty or damaged. Open a copy of the scene that "
                    "was saved whole, or delete that node in the Data module and run again."
                ).format(name=node.GetName())
            ) from error
        return target

    @staticmethod
    def _place(stamp: str) -> Path:
        # The stamp comes from a scene file, so it must not be able to name another folder.
        return workspace.folder("stored") / workspace.nameFor(stamp)


def _encode(path: Path) -> Generator[Progress, None, str]:
    """A file as base64, a piece at a time: a large cohort's would hold the window up."""
    text = ""
    with path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            yield Progress(_("Storing in the scene"))
            text += base64.b64encode(piece).decode()
    return text
