"""Counts the plain questions about Python whose page search puts in the top three.

    python benchmarks/quality/python_docs.py FOLDER

FOLDER is html/_sources from Debian's python3.11-doc. The questions and their right pages are
model-labelled. Ranking was tuned on the first set, and the second was held out from that.
"""

import argparse
from pathlib import Path

import scopefs

DEPTH = 3
QUESTION_SETS = ("python_docs_tuning.tsv", "python_docs_held_out.tsv")


def questions(name):
    """Each question with the pages that answer it. A bare name is one of the library's pages."""
    for line in Path(__file__).with_name(name).read_text().splitlines():
        question, pages = line.split("\t")
        paths = (page if "/" in page else f"library/{page}" for page in pages.split())
        yield question, {f"{path.removeprefix('./')}.rst.txt" for path in paths}


def misses(scope, judged):
    for question, right in judged:
        paths = [hit.path for hit in scope.search(question, limit=DEPTH)]
        if right.isdisjoint(paths):
            yield question, paths


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    scope = scopefs.open_folder(parser.parse_args().folder, read_only=True)
    for name in QUESTION_SETS:
        judged = list(questions(name))
        missed = list(misses(scope, judged))
        print(f"{name}: {len(judged) - len(missed)} of {len(judged)} in the top {DEPTH}")
        for question, paths in missed:
            print(f"  missed: {question} ({', '.join(paths)})")


if __name__ == "__main__":
    main()
