"""Scores search on the Cranfield collection, as nDCG@10.

    python benchmarks/quality/cranfield.py FOLDER [--embed]

FOLDER holds cran.all.1400.xml, cran.qry.xml and cranqrel.trec.txt, as in the GitHub repository
oussbenk/cranfield-trec-dataset. The abstracts, questions and judgements were made in the Cranfield
experiments of the 1960s, and distributed by the University of Glasgow's IR group. They state no
licence, so they are not part of this project.
"""

import argparse
import math
import re
from collections import defaultdict
from pathlib import Path
from statistics import mean

import scopefs

DEPTH = 10


def elements(name, text):
    return [found.strip() for found in re.findall(f"<{name}>(.*?)</{name}>", text, re.DOTALL)]


def abstracts(folder):
    """Each abstract as a plain file. Its text starts with its title."""
    documents = elements("doc", (folder / "cran.all.1400.xml").read_text())
    return {f"{elements('docno', doc)[0]}.txt": elements("text", doc)[0] for doc in documents}


def questions(folder):
    """Each question with its relevant files. Judgements number the questions by position."""
    relevant = defaultdict(set)
    for line in (folder / "cranqrel.trec.txt").read_text().splitlines():
        position, _, document, grade = line.split()
        if int(grade) > 0:
            relevant[int(position)].add(f"{document}.txt")
    asked = elements("title", (folder / "cran.qry.xml").read_text())
    return [(question, relevant[position]) for position, question in enumerate(asked, 1)]


def ndcg(paths, relevant):
    gains = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
    found = sum(gain for gain, path in zip(gains, paths, strict=False) if path in relevant)
    return found / sum(gains[: len(relevant)])


def mean_ndcg(scope, judged):
    return mean(
        ndcg([hit.path for hit in scope.search(question, limit=DEPTH)], relevant)
        for question, relevant in judged
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--embed", action="store_true", help="fuse in all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    embed = None
    if arguments.embed:
        from scopefs.integrations.embedder import LocalEmbedder

        embed = LocalEmbedder()
    with scopefs.open_store(embed=embed) as store:
        scope = store.scope("cranfield")
        scope.write_many(abstracts(arguments.folder))
        judged = questions(arguments.folder)
        print(f"nDCG@{DEPTH} over {len(judged)} questions: {mean_ndcg(scope, judged):.3f}")


if __name__ == "__main__":
    main()
