"""Answers a question from a folder of documents, and cites path and line. It can change nothing.

    python examples/docs_assistant.py "How do I undo a turn?" [FOLDER]

The folder is the scopefs manual unless you name another.
"""

import argparse
import asyncio
from pathlib import Path

from models import Answer, Task, ask, quote_best_hits

import scopefs

MANUAL = Path(__file__).resolve().parent.parent / "docs"
INSTRUCTIONS = (
    "Answer from the files alone. Search, then read before you answer. Cite each claim as "
    "(path:line). If the files do not say, say so."
)


async def answer(question: str, folder: str | Path) -> Answer:
    documents = scopefs.open_folder(folder, read_only=True)
    tools = scopefs.Registry(scopefs.file_tools(documents))
    return await ask(Task(tools, INSTRUCTIONS, question), script=quote_best_hits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Ask a folder of documents a question.")
    parser.add_argument("question", nargs="?", default="How do I undo a turn?")
    parser.add_argument("folder", nargs="?", default=MANUAL)
    arguments = parser.parse_args()
    try:
        print(asyncio.run(answer(arguments.question, arguments.folder)))
    except scopefs.Error as error:
        parser.error(str(error))
