"""`vision`, for an agent whose own model or protocol cannot take images."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext
from scopefs.tools.files.hints import with_similar_paths
from scopefs.tools.result import Image
from scopefs.tools.tool import Tool
from scopefs.vfs.errors import NotFound
from scopefs.vfs.reading import read_picture
from scopefs.vfs.scope import Scope

VISION_SECONDS = 120.0

Answer = str | Awaitable[str]


class Vision(Arguments):
    path: str
    question: str = Field(min_length=1, description="What to find out about the image.")


def vision_tool(scope: Scope, ask: Callable[[Image, str], Answer]) -> Tool:
    """`ask(image, question)` puts the question to a model of the host's. It may be async."""

    def look(arguments: Vision, context: ToolContext) -> Answer:
        try:
            picture = read_picture(scope.tree, arguments.path)
        except NotFound as error:
            raise with_similar_paths(error, scope.tree, arguments.path) from None
        return ask(Image(picture.data, picture.media_type), arguments.question)

    return Tool(
        "vision",
        "Ask a question about a PNG, JPEG, GIF or WebP file, and get the answer as text.",
        look,
        parameters=Vision,
        safety="read_only",
        timeout=VISION_SECONDS,
        label="Look at an image",
    )
