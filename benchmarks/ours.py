"""scopefs as a model uses it: JSON in, text out, and page after page to the end of the answer."""

import json

import scopefs


class Scopefs:
    def __init__(self, scope):
        self.tools = scopefs.Registry(scopefs.file_tools(scope))

    def call(self, name, **arguments):
        result = self.tools.dispatch(name, json.dumps(arguments))
        assert result.text and not result.is_error, result.error
        return result.content

    def follow(self, name, field, **arguments):
        page = self.call(name, **arguments)
        entries = list(page[field])
        while cursor := page.get("cursor"):
            page = self.call(name, **arguments, cursor=cursor)
            entries += page[field]
        assert not page["truncated"], page
        return entries

    def read(self, path, limit):
        return self.call("read_file", path=path, limit=limit)["content"]

    def grep(self, pattern, mode="content"):
        return self.follow("grep", "matches", pattern=pattern, output_mode=mode)

    def glob(self, name):
        return self.follow("glob", "paths", pattern=f"**/{name}")

    def write(self, path, content):
        self.call("write_file", path=path, content=content)

    def edit(self, path, old, new):
        self.call("edit_file", path=path, old_string=old, new_string=new)
