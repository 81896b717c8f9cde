from scopefs.tools.arguments import Arguments
from scopefs.tools.files.workspace import FileTool

SEARCH = FileTool("search", "", "", Arguments, NotImplemented)
