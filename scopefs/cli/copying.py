"""`import` and `export`."""

from dataclasses import replace
from typing import Annotated

import typer

from scopefs.cli.opening import AsJson, Target, takes_target
from scopefs.cli.output import complain, print_json, print_lines, progress_bar
from scopefs.tools.files.wording import counted
from scopefs.transfer import export_files, import_files
from scopefs.transfer.report import Transfer
from scopefs.vfs.policy import Limits

SOME_SKIPPED = 1

Place = Annotated[str, typer.Argument(help="A folder, or a .zip file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]


@takes_target
def import_(
    target: Target, source: Place, overwrite: Overwrite = False, as_json: AsJson = False
) -> int:
    """Copy files in. Exits with 1 if one that the policy allows was skipped."""
    if target.max_file_bytes is None:  # The usual default is for what a model writes.
        target = replace(target, max_file_bytes=Limits().max_document_bytes)
    with target.open(create=True) as scope, progress_bar("Importing") as progress:
        done = import_files(scope, source, overwrite=overwrite, progress=progress)
    return _report("Imported", done, as_json)


@takes_target
def export(
    target: Target, destination: Place, overwrite: Overwrite = False, as_json: AsJson = False
) -> int:
    """Copy the visible files out. Exits with 1 if one was skipped."""
    with target.open() as scope, progress_bar("Exporting") as progress:
        done = export_files(scope, destination, overwrite=overwrite, progress=progress)
    return _report("Exported", done, as_json)


def _report(verb: str, done: Transfer, as_json: bool) -> int:
    if as_json:
        skipped = [file._asdict() for file in done.skipped]
        print_json({"files": done.files, "bytes": done.bytes, "skipped": skipped})
    else:
        for file in done.skipped:
            advice = " Or raise --max-file-bytes." if file.code == "too_large" else ""
            complain(f"skipped {file.path}: {file.reason}{advice}")
        copied = f"{counted(done.files, 'file')} ({counted(done.bytes, 'byte')})"
        print_lines([f"{verb} {copied}, and skipped {len(done.skipped):,}."])
    # Exclusions are what the flags asked for. Anything else leaves the copy incomplete.
    return SOME_SKIPPED if any(file.code != "not_allowed" for file in done.skipped) else 0
