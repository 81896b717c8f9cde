"""Phrases that several file tools use in their descriptions and results."""

from scopefs.vfs.policy import Limits
from scopefs.vfs.tree import Tree
from scopefs.vfs.writing.folders import Affected


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def how_to_go_on(cursor: str | None) -> list[str]:
    return [f'[There is more. Call again with cursor "{cursor}".]'] if cursor else []


def paging_fields(cursor: str | None) -> dict[str, object]:
    return {"truncated": True, "cursor": cursor} if cursor else {"truncated": False}


def extent(affected: Affected) -> str:
    """The file, or the folder with how many files went."""
    if affected.paths == [affected.path]:
        return affected.path
    return f"{affected.path}/ ({counted(len(affected.paths), 'file')})"


def left_behind(affected: Affected) -> str:
    if not affected.left_ignored:
        return ""
    return f" Left {counted(affected.left_ignored, 'file')} that .gitignore covers."


def root_limits(tree: Tree) -> Limits:
    return tree.mounts[-1].limits


def visibility(tree: Tree) -> str:
    """The rules that a model can keep to. Deny patterns would name what is hidden."""
    sentences = []
    for _, rules in tree.mounts[-1].window.layers:
        if rules.allowed_extensions is not None:
            sentences.append(
                f" Allowed extensions: {', '.join(rules.allowed_extensions) or 'none'}."
            )
        if rules.hide_hidden_paths:
            sentences.append(" Names starting with . or _ are not allowed.")
    return "".join(dict.fromkeys(sentences))


def read_only_folders(tree: Tree) -> str:
    folders = [mount.window.at for mount in tree.mounts if mount.limits.read_only]
    if not folders:
        return ""
    if "" in folders:
        writable = [mount.window.at for mount in tree.mounts if not mount.limits.read_only]
        return f" Only these can be changed: {', '.join(writable)}."
    return f" Read-only: {', '.join(folders)}."
