"""Plays a model's side of the tools."""

import json

import scopefs


def contents_of(scope):
    return {file.path: scope.read(file.path) for file in scope.list()}


class Agent:
    def __init__(self, scope, *, session=None, turn=None):
        self.scope = scope
        self.tools = scopefs.Registry(scopefs.file_tools(scope))
        self.context = scopefs.ToolContext(session_id=session, turn_id=turn)

    def call(self, tool, **arguments):
        return self.tools.dispatch(tool, json.dumps(arguments), self.context)

    def ok(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, str(result.error)
        return result

    def fails(self, code, tool, **arguments):
        """The call fails with this code and changes nothing. Gives the text."""
        before = contents_of(self.scope)
        result = self.call(tool, **arguments)
        assert (result.error and result.error.code) == code, result.text
        assert contents_of(self.scope) == before
        return result.text

    def pages(self, tool, **arguments):
        """The content of every page, following the cursor."""
        pages = [self.ok(tool, **arguments).content]
        while "cursor" in pages[-1]:
            pages.append(self.ok(tool, **arguments, cursor=pages[-1]["cursor"]).content)
        return pages

    def listed(self, **arguments):
        pages = self.pages("list_files", **arguments)
        return [file["path"] for page in pages for file in page["files"]]
