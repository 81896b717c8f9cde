"""All that a store remembers about one volume: its listing, its views and its text.

Scopes are made per request, so they share this. The listing is brought up to date before every
use, from the volume's feed or by scanning again, so nothing is served stale.
"""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from scopefs.vfs.cache import Account
from scopefs.vfs.call import holding
from scopefs.vfs.errors import NotAllowed, NotFound, NotText
from scopefs.vfs.gitignore import GITIGNORE, IgnoreFiles
from scopefs.vfs.paths import appearance, as_prefix, name_of
from scopefs.vfs.policy import MIB, NO_RULES, Rules
from scopefs.vfs.text import decode
from scopefs.vfs.texts import Texts
from scopefs.vfs.views import View
from scopefs.vfs.volume import Changes, Feed, FileInfo, Skip, Volume
from scopefs.vfs.window import Window

MAX_VIEWS = 32
LISTED_FILE_BYTES = 400
VIEWED_FILE_BYTES = 120

_WHOLE_VOLUME = Window()

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Pruning:
    """Folders that no scope of this store can list, so that scans need not enter them."""

    rules: Rules = NO_RULES
    gitignored: bool = False


@dataclass(slots=True)
class _Follower:
    """A window's latest view, and the keys that have changed since."""

    window: Window
    ignore: IgnoreFiles | None
    view: View = field(default_factory=lambda: View({}))
    pending: set[str] = field(default_factory=set)


def ignore_files(volume: Volume, exists: Callable[[str], bool] = bool) -> IgnoreFiles:
    """`exists` saves asking the volume for files that are known not to be there."""

    def read(key: str) -> str:
        try:
            return decode(volume.read(key, 0, MIB).data).shown() if exists(key) else ""
        except (NotFound, NotAllowed, NotText):
            return ""

    return IgnoreFiles(read)


class Catalog:
    def __init__(self, volume: Volume, account: Account, pruning: Pruning) -> None:
        self.account = account
        self.texts = Texts(volume, account)
        self._volume = volume
        self._pruning = pruning
        self._lock = threading.Lock()
        self._feed: Feed | None = None
        self._files: dict[str, FileInfo] = {}
        self._links: dict[str, str] = {}
        self._odd_spellings: dict[str, set[str]] = {}
        self._followers: dict[tuple[Window, bool], _Follower] = {}
        self._attachments: dict[Hashable, Any] = {}

    def view(self, window: Window, folder_key: str, *, respect_gitignore: bool) -> View:
        """What the window shows. Only the part in `folder_key` is sure to be current."""
        with holding(self._lock):
            self._refresh("" if respect_gitignore else folder_key)
            follower = self._follower(window, respect_gitignore)
            if follower.pending:
                self._catch_up(follower)
            return follower.view

    def lookalikes(self, key: str, folder_key: str) -> set[str]:
        """The keys in a folder that look like `key`."""
        look = appearance(key)
        with holding(self._lock):
            self._refresh(folder_key)
            return self._odd_spellings.get(look, set()) | ({look} & self._files.keys())

    def attachment(self, key: Hashable, create: Callable[[], T]) -> T:
        """Something that lives as long as this catalog, and charges its `account` itself."""
        if key not in self._attachments:
            self._attachments.setdefault(key, create())
        found: T = self._attachments[key]
        return found

    def _refresh(self, folder_key: str) -> None:
        # The feed is put back only after its changes are recorded, so that none can be missed.
        feed, self._feed = self._feed, None
        is_new = feed is None
        if feed is None:
            feed = self._volume.follow(self._skip())
        if feed is None:
            files = {file.path: file for file in self._volume.scan(folder_key, self._skip())}
            if folder_key and any(file.link for file in files.values()):
                self._refresh("")  # A link may lead out of the folder.
            else:
                self._replace(files, as_prefix(folder_key))
            return
        changes = feed.poll()
        if self._pruning.gitignored and not is_new and self._changes_gitignore(changes):
            self._refresh("")  # Other folders are pruned now.
            return
        if changes.complete:
            self._replace(changes.files, "")
        else:
            self._record(changes.files)
        self._feed = feed

    def _changes_gitignore(self, changes: Changes) -> bool:
        if not changes.complete:
            return GITIGNORE in map(name_of, changes.files)
        keys = (key for key in changes.files.keys() | self._files if name_of(key) == GITIGNORE)
        return any(changes.files.get(key) != self._files.get(key) for key in keys)

    def _skip(self) -> Skip | None:
        rules = self._pruning.rules
        if not self._pruning.gitignored:
            return None if rules == NO_RULES else rules.excludes_folder
        ignore = ignore_files(self._volume)
        return lambda folder: rules.excludes_folder(folder) or ignore.ignores_folder(folder)

    def _replace(self, files: Mapping[str, FileInfo | None], prefix: str) -> None:
        gone = [key for key in self._files.keys() - files.keys() if key.startswith(prefix)]
        self._record({**files, **dict.fromkeys(gone)})

    def _record(self, files: Mapping[str, FileInfo | None]) -> None:
        changed = {key for key, file in files.items() if self._files.get(key) != file}
        if not changed:
            return
        before = len(self._files)
        for key in changed:
            self._record_one(key, files[key])
        self.account.charge((len(self._files) - before) * LISTED_FILE_BYTES)
        changed.update([link for link, target in self._links.items() if target in changed])
        rules_changed = GITIGNORE in map(name_of, changed)
        for name, follower in list(self._followers.items()):
            follower.pending |= changed
            far_behind = len(follower.pending) > 2 * len(self._files)
            if far_behind or (follower.ignore and rules_changed):
                self._drop_follower(name)

    def _record_one(self, key: str, file: FileInfo | None) -> None:
        self.texts.forget(key, unless_version=file and file.version)
        self._links.pop(key, None)
        if file is None:
            del self._files[key]
        else:
            self._files[key] = file
            if file.link:
                self._links[key] = file.link
        if (look := appearance(key)) != key:
            spellings = self._odd_spellings.setdefault(look, set())
            (spellings.add if file else spellings.discard)(key)
            if not spellings:
                del self._odd_spellings[look]

    def _follower(self, window: Window, respect_gitignore: bool) -> _Follower:
        name = window, respect_gitignore
        follower = self._followers.pop(name, None)
        if follower is None:
            known = self._files.__contains__
            ignore = ignore_files(self._volume, known) if respect_gitignore else None
            keys = {key for key in self._files if key.startswith(window.root)}
            follower = _Follower(window, ignore, pending=keys)
            if len(self._followers) == MAX_VIEWS:
                self._drop_follower(next(iter(self._followers)))
        self._followers[name] = follower
        return follower

    def _drop_follower(self, name: tuple[Window, bool]) -> None:
        self.account.charge(-len(self._followers.pop(name).view.files) * VIEWED_FILE_BYTES)

    def _catch_up(self, follower: _Follower) -> None:
        window, ignore, before = follower.window, follower.ignore, follower.view
        keys = follower.pending
        if window == _WHOLE_VOLUME and not (ignore or self._links):
            changes = dict(zip(keys, map(self._files.get, keys), strict=True))
        else:
            changes = {
                window.path_of(key): self._file_behind(key, window)
                for key in keys
                if window.shows_file(key) and not (ignore and ignore.ignores_file(key))
            }
        follower.pending = set()
        if changes:
            follower.view = before.updated(changes)
            self.account.charge((len(follower.view.files) - len(before.files)) * VIEWED_FILE_BYTES)

    def _file_behind(self, key: str, window: Window) -> FileInfo | None:
        target = self._links.get(key)
        if target is None:
            return self._files.get(key)
        shown = window.shows_file(target) and target not in self._links
        return self._files.get(target) if shown else None
