"""Images through `read_file` and `vision`."""

import io
import random

import pytest
from PIL import Image

import scopefs
from tests.vfs.formats.files import caller


def image(kind, side=8):
    file = io.BytesIO()
    Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side**2)).save(file, kind)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
@pytest.mark.parametrize("path", ["picture.png", "picture"])
def test_an_image_is_known_by_its_bytes(scope, kind, path):
    data = image(kind)
    scope.write(path, data)
    result = caller(scope)("read_file", path=path)
    assert result.images == (scopefs.Image(data, f"image/{kind}"),)
    assert result.content == {
        "path": path,
        "content": "",
        "content_type": f"image/{kind}",
        "size": len(data),
        "offset": 1,
        "total_lines": 0,
        "truncated": False,
    }


def test_an_image_comes_whole_up_to_the_limit(store):
    large = image("png", 700)
    store.scope("acme", max_file_bytes=9 << 20).write_many({"a": large, "b": large * 3})
    call = caller(store.scope("acme"))
    assert call("read_file", path="a").images[0].data == large
    assert call("read_file", path="b").error.code == "too_large"
    narrow = caller(store.scope("acme", max_document_bytes=100))
    assert narrow("read_file", path="a").error.code == "too_large"


@pytest.mark.parametrize("text", ["GIF89a is a format", "RIFF or WEBP?", "<svg/>"])
def test_text_that_resembles_an_image_is_text(scope, text):
    scope.write("a.gif", text)
    result = caller(scope)("read_file", path="a.gif")
    assert (result.text, result.images) == (f"1\t{text}", ())


@pytest.mark.parametrize("data", [image("png")[:60], image("jpeg")[:200], image("bmp")])
def test_a_cut_off_image_or_another_kind_is_not_passed_on(scope, data):
    scope.write("a.png", data)
    result = caller(scope)("read_file", path="a.png")
    assert (result.error.code, result.images) == ("not_text", ())


def describe(picture, question):
    return f"{question} A {picture.media_type} of {len(picture.data)} bytes."


async def describe_later(picture, question):
    return describe(picture, question)


@pytest.mark.parametrize("ask", [describe, describe_later])
async def test_vision_gives_the_hosts_answer(scope, ask):
    scope.write("a.gif", image("gif"))
    tools = scopefs.Registry([scopefs.vision_tool(scope, ask)])
    arguments = {"path": "a.gif", "question": "What?"}
    answer = f"What? A image/gif of {len(image('gif'))} bytes."
    assert tools.dispatch("vision", arguments).text == answer
    assert (await tools.adispatch("vision", arguments)).text == answer


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("_hidden.png", "not_allowed"),
        ("../a.png", "invalid_path"),
        ("missing.png", "not_found"),
        ("notes.md", "invalid_arguments"),
    ],
)
def test_vision_sends_nothing_but_a_visible_image(scope, path, code):
    scope.write_many({"_hidden.png": image("png"), "notes.md": "text"})
    sent = []
    tool = scopefs.vision_tool(scope.restrict(hide_hidden_paths=True), lambda *a: sent.append(a))
    result = scopefs.Registry([tool]).dispatch("vision", {"path": path, "question": "What?"})
    assert (result.error.code, sent) == (code, [])
