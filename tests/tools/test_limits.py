import json

from hypothesis import given
from hypothesis import strategies as st

from scopefs import Registry, Tool, ToolFailed

CHARACTERS = st.sampled_from('ab "\\\n\t\0é漢😀')
CAPS = st.integers(64, 600)


def shown(value, cap):
    return Registry([Tool("give", "", lambda: value)], max_result_bytes=cap).dispatch("give")


def test_text_is_cut_at_a_line_within_64_kib_and_the_content_stays_whole():
    text = "".join(f"line {number} é\n" for number in range(20_000))
    result = Registry([Tool("give", "", lambda: text)]).dispatch("give")
    kept, notice = result.text.rsplit("\n", 1)
    assert 63 << 10 < len(result.text.encode()) <= 64 << 10
    assert text.startswith(f"{kept}\n")
    assert "truncated" in notice
    assert (result.content, result.truncated) == (text, True)


def test_a_tools_cap_overrides_the_registrys_and_either_can_be_lifted():
    text = "x" * 100_000
    caps = {"own": 200, "lifted": None, "shared": "registry"}
    tools = [Tool(name, "", lambda: text, max_result_bytes=cap) for name, cap in caps.items()]
    registry = Registry(tools, max_result_bytes=1000)
    assert [len(registry.dispatch(name).text) for name in caps] == [200, 100_000, 1000]
    assert shown(text, None).text == text


def test_an_error_is_capped_too():
    def fail():
        raise ToolFailed("x" * 1000)

    result = Registry([Tool("fail", "", fail)], max_result_bytes=200).dispatch("fail")
    assert (result.error.code, len(result.text)) == ("tool_failed", 200)


@given(piece=st.text(CHARACTERS), times=st.integers(1, 100), cap=CAPS)
def test_text_is_whole_if_it_fits_and_otherwise_a_start_that_does(piece, times, cap):
    text = piece * times
    result = shown(text, cap)
    assert len(result.text.encode()) <= cap
    assert result.truncated == (len(text.encode()) > cap)
    if result.truncated:
        assert text.startswith(result.text.rpartition("\n[")[0])
    else:
        assert result.text == text


@given(row=st.text(CHARACTERS), times=st.integers(1, 100), cap=CAPS, as_text=st.booleans())
def test_json_is_never_left_broken(row, times, cap, as_text):
    value = [{"row": row}] * times
    result = shown(json.dumps(value, indent=1) if as_text else value, cap)
    assert len(result.text.encode()) <= cap
    parsed = json.loads(result.text)
    assert parsed["truncated"] if result.truncated else parsed == value
