"""The peers, each through the tools that it gives a model, with the same methods as `Scopefs`.

Each method gives the peer's text untouched. It is taken apart later, outside the timed part.
"""

import re
from contextlib import closing

import agent_vfs


def matching_lines(text):
    """Both peers show a path, and below it each line as `  number: text`."""
    found, path = set(), None
    for line in text.split("\n"):
        if line.startswith("/"):
            path = line[1:].removesuffix(":")
        elif number := re.match(r"  (\d+): ", line):
            found.add((path, number[1]))
    return found


def paths_in(text):
    return set(re.findall(r"(?:^|')/([^'\n]+)", text, re.MULTILINE))


class AgentVfs:
    def __init__(self, database):
        self._files = agent_vfs.FileSystem(agent_vfs.open_database(str(database)), "acme")

    @classmethod
    def holding(cls, files, database):
        """Filled without syncs, on a connection that takes that setting with it when it closes."""
        loading = agent_vfs.open_database(str(database))
        with closing(loading.connection) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            for path, text in files.items():
                agent_vfs.FileSystem(loading, "acme").write(path, text)
        return cls(database)

    def _call(self, name, **arguments):
        result = agent_vfs.call_tool(self._files, name, arguments)
        assert not result.get("is_error"), result
        return result["text"]

    def read(self, path, limit):
        return self._call("read", path=path, limit=limit)

    def grep(self, pattern):
        return self._call("grep", pattern=pattern)

    def glob(self, name):
        return self._call("glob", pattern=name, type="file")

    def write(self, path, content):
        self._call("write", path=path, content=content)

    def edit(self, path, old, new):
        self._call("edit", path=path, old_string=old, new_string=new)


class DeepAgents:
    """In `folder`, or else in LangGraph's memory store, which needs no running graph."""

    def __init__(self, files, folder=None):
        # Imported here, to keep them out of the processes that time agent-vfs.
        from deepagents import FilesystemMiddleware
        from deepagents.backends import FilesystemBackend, StoreBackend
        from langchain.tools import ToolRuntime
        from langgraph.store.memory import InMemoryStore

        in_memory = StoreBackend(namespace=lambda _: ("acme",), store=InMemoryStore())
        backend = FilesystemBackend(folder) if folder else in_memory
        backend.upload_files([(f"/{path}", text.encode()) for path, text in files.items()])
        self._tools = {tool.name: tool for tool in FilesystemMiddleware(backend=backend).tools}
        self._runtime = ToolRuntime(
            state={}, context=None, config={}, stream_writer=print, tool_call_id="call", store=None
        )

    def _call(self, name, **arguments):
        message = self._tools[name].invoke({**arguments, "runtime": self._runtime})
        assert message.status == "success", message
        return message.text

    def read(self, path, limit):
        return self._call("read_file", file_path=f"/{path}", limit=limit)

    def grep(self, pattern):
        return self._call("grep", pattern=pattern, output_mode="content")

    def glob(self, name):
        return self._call("glob", pattern=f"**/{name}")

    def write(self, path, content):
        self._call("write_file", file_path=f"/{path}", content=content)

    def edit(self, path, old, new):
        self._call("edit_file", file_path=f"/{path}", old_string=old, new_string=new)
