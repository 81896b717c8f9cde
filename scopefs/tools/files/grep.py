from scopefs.tools.arguments import Arguments
from scopefs.tools.files.workspace import FileTool

GREP = FileTool("grep", "", "", Arguments, NotImplemented)
