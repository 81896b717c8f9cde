"""A folder on a disk. Its files are read and written through a scope, so no link leads out."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from scopefs.locations import open_folder
from scopefs.transfer.origins import Offer, Origin
from scopefs.vfs.errors import Error, InvalidPath, NotAllowed
from scopefs.vfs.paths import as_prefix
from scopefs.vfs.scope import Scope
from scopefs.vfs.writing.contents import Contents


def whole_folder(path: Path, max_file_bytes: int) -> Scope:
    """With nothing hidden: the policy that counts is that of the scope at the other end."""
    return open_folder(path, deny="!*", respect_gitignore=False, max_file_bytes=max_file_bytes)


class FolderOrigin(Origin):
    """It walks the folder itself, because a listing would not say what it leaves out."""

    def __init__(self, root: Path, folder: Scope, target: Scope) -> None:
        self._root = root
        self._folder = folder
        self._target = target.tree
        self.offers = list(self._offers_in(""))

    def read(self, offers: Sequence[Offer]) -> Iterator[Contents | Error]:
        for offer in offers:
            try:
                found, file = self._folder.tree.find_file(offer.name, length=None)
                yield Contents(found.data, file.content_type)
            except Error as error:
                yield error

    def _offers_in(self, folder: str) -> Iterator[Offer]:
        try:
            with os.scandir(self._root / folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if not folder:
                raise
            yield Offer(f"{folder}/", 0, NotAllowed(f"It cannot be listed: {error.strerror}."))
            return
        for entry in entries:
            name = as_prefix(folder) + entry.name
            if not entry.is_dir(follow_symlinks=False):
                yield self._offer_of(name)
            elif refusal := self._refusal_of_folder(name):
                yield Offer(f"{name}/", 0, refusal)
            else:
                yield from self._offers_in(name)

    def _offer_of(self, name: str) -> Offer:
        try:
            return Offer(name, self._folder.stat(name).size)
        except InvalidPath as error:
            return Offer(name, 0, error)
        except Error:
            reason = "It is not a file that can be read, or a link to one inside the folder."
            return Offer(name, 0, NotAllowed(reason))

    def _refusal_of_folder(self, name: str) -> Error | None:
        try:
            is_shown = self._target.shows_folder(self._target.tidy_folder(name))
        except InvalidPath as error:
            return error
        return None if is_shown else NotAllowed(f"{name} is not allowed here.")
