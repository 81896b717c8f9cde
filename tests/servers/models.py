"""A loopback server that speaks four model APIs. It plays given replies, and checks each request.

It refuses what the providers document as errors: a call without its answer, a reply that comes
back changed, and a schema that their strict mode or parser does not take.
"""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_ids = count()


@dataclass
class Reply:
    calls: list = field(default_factory=list)
    """Each is a tool's name and its arguments."""
    text: str = "Done."
    is_cut_off: bool = False
    changes: dict = field(default_factory=dict)
    """Fields of the body to replace."""


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from objects_in(each)


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def check_strict(schema):
    for part in objects_in(schema):
        if isinstance(part.get("properties"), dict):
            assert part["additionalProperties"] is False
            assert part["required"] == list(part["properties"])
        assert not part.keys() & {"default", "oneOf", "allOf"}
        assert "$ref" not in part or len(part) == 1


class Chat:
    def check(self, request, said):
        for tool in request["tools"]:
            if tool["function"]["strict"]:
                check_strict(tool["function"]["parameters"])
        messages = request["messages"]
        assert [each for each in messages if each["role"] == "assistant"] == said
        for index, message in enumerate(messages):
            asked = [call["id"] for call in message.get("tool_calls", ())]
            answers = messages[index + 1 :][: len(asked)]
            assert [answer["tool_call_id"] for answer in answers] == asked
            assert all(isinstance(answer["content"], str) for answer in answers)

    def write(self, reply):
        calls = [
            {
                "id": f"call_{next(_ids)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
                "extra_content": {"signature": "c2lnbmVk"},
            }
            for name, arguments in reply.calls
        ]
        said = {"role": "assistant", "content": reply.text, "reasoning_content": "Hm."}
        said |= {"tool_calls": calls} if calls else {}
        reason = "length" if reply.is_cut_off else "tool_calls" if calls else "stop"
        message = {**said, "annotations": [], "refusal": None}
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return {"id": "same", "object": "chat.completion", "choices": [choice]}, [said]

    def stream(self, body):
        [choice] = body["choices"]
        message = dict(choice["message"])
        calls, deltas = message.pop("tool_calls", ()), [message]
        for index, call in enumerate(calls):
            start, rest = halves(call["function"]["arguments"])
            opened = {**call, "function": {**call["function"], "arguments": start}}
            for piece in (opened, {"function": {"arguments": rest}}):
                deltas.append({"tool_calls": [{"index": index, **piece}]})
        for delta in (*deltas, {}):
            reason = None if delta else choice["finish_reason"]
            piece = {"index": 0, "delta": delta, "finish_reason": reason}
            yield {**body, "object": "chat.completion.chunk", "choices": [piece]}

    def answers(self, request):
        texts = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        return [(text.removeprefix("Error: "), text.startswith("Error: ")) for text in texts]


class Responses:
    def check(self, request, said):
        for tool in request["tools"]:
            if tool["type"] == "function" and tool["strict"]:
                check_strict(tool["parameters"])
        echoed = [item for item in request["input"] if "id" in item]
        assert echoed == ([] if "previous_response_id" in request else said)
        asked = [(f"{i['type']}_output", i["call_id"]) for i in said if "call_id" in i]
        assert [(item["type"], item["call_id"]) for item in self._outputs(request)] == asked

    def write(self, reply):
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        said = [
            {"type": "reasoning", "summary": [], "encrypted_content": "c2lnbmVk"},
            {"type": "web_search_call", "status": "completed", "action": {"type": "search"}},
            {"type": "message", "role": "assistant", "status": "completed", "content": [text]},
            *(self._call(*call) for call in reply.calls),
        ]
        said = [{"id": f"item_{next(_ids)}", **item} for item in said]
        output = [{**item, "created_by": "model"} if "operation" in item else item for item in said]
        body = {"id": "same", "object": "response", "status": "completed", "output": output}
        if reply.is_cut_off:
            body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        return body, said

    def stream(self, body):
        yield {"type": "response.created", "response": {**body, "output": []}}
        for index, item in enumerate(body["output"]):
            for step in ("added", "done"):
                yield {"type": f"response.output_item.{step}", "output_index": index, "item": item}
        yield {"type": f"response.{body['status']}", "response": body}

    def answers(self, request):
        outputs = [(item["output"], item.get("status")) for item in self._outputs(request)]
        texts = [(out if isinstance(out, str) else out[0]["text"], how) for out, how in outputs]
        return [
            (text.removeprefix("Error: "), text.startswith("Error: ") or how == "failed")
            for text, how in texts
        ]

    def _outputs(self, request):
        return [item for item in request["input"] if item.get("type", "").endswith("_output")]

    def _call(self, name, arguments):
        call = {"call_id": f"call_{next(_ids)}", "status": "completed"}
        if name == "apply_patch":
            return {**call, "type": "apply_patch_call", "operation": arguments}
        return {**call, "type": "function_call", "name": name, "arguments": json.dumps(arguments)}


class Anthropic:
    def check(self, request, said):
        for tool in request["tools"]:
            assert ("type" in tool) != ("input_schema" in tool)
        messages = request["messages"]
        assert [each for each in messages if each["role"] == "assistant"] == said
        for index, message in enumerate(messages):
            if asked := [block["id"] for block in self._blocks([message], "tool_use")]:
                assert [block["tool_use_id"] for block in messages[index + 1]["content"]] == asked

    def write(self, reply):
        search = f"srvtoolu_{next(_ids)}"
        content = [
            {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"},
            {"type": "redacted_thinking", "data": "aGlkZGVu"},
            {"type": "server_tool_use", "id": search, "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": search, "content": []},
            {"type": "text", "text": reply.text},
            *(
                {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": arguments}
                for name, arguments in reply.calls
            ),
        ]
        said = {"role": "assistant", "content": content}
        reason = "max_tokens" if reply.is_cut_off else "tool_use" if reply.calls else "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        body = {"id": "same", "type": "message", "model": "any", "usage": usage}
        return {**body, **said, "stop_reason": reason}, [said]

    def stream(self, body):
        yield {"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}
        for index, block in enumerate(body["content"]):
            opened = {**block, "input": {}} if "input" in block else block
            yield {"type": "content_block_start", "index": index, "content_block": opened}
            for half in halves(json.dumps(block["input"])) if block.get("input") else ():
                delta = {"type": "input_json_delta", "partial_json": half}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": body["stop_reason"]}
        yield {"type": "message_delta", "delta": ending, "usage": body["usage"]}
        yield {"type": "message_stop"}

    def answers(self, request):
        results = self._blocks(request["messages"], "tool_result")
        contents = [(block["content"], block.get("is_error", False)) for block in results]
        return [(it if isinstance(it, str) else it[0]["text"], flag) for it, flag in contents]

    def _blocks(self, messages, kind):
        contents = [each["content"] for each in messages if isinstance(each["content"], list)]
        return [block for content in contents for block in content if block["type"] == kind]


class Gemini:
    def check(self, request, said):
        for part in objects_in(request["tools"]):
            assert part.get("additionalProperties") is not False
            assert part.get("properties") != {}
        contents = request["contents"]
        assert [each for each in contents if each["role"] == "model"] == said
        for index, content in enumerate(contents):
            if asked := self._parts([content], "functionCall"):
                answers = self._parts([contents[index + 1]], "functionResponse")
                assert [each["name"] for each in answers] == [each["name"] for each in asked]

    def write(self, reply):
        calls = [
            {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2lnbmVk"}
            for name, arguments in reply.calls
        ]
        parts = [{"text": "Hm.", "thought": True}, {"text": reply.text}, *calls]
        said = {"role": "model", "parts": parts}
        reason = "MAX_TOKENS" if reply.is_cut_off else "STOP"
        return {"candidates": [{"content": said, "finishReason": reason}]}, [said]

    def answers(self, request):
        given = [each["response"] for each in self._parts(request["contents"], "functionResponse")]
        return [(each.get("error", each.get("output")), "error" in each) for each in given]

    def _parts(self, contents, kind):
        return [part[kind] for content in contents for part in content["parts"] if kind in part]


APIS = {
    "/chat/completions": Chat(),
    "/responses": Responses(),
    "/messages": Anthropic(),
    ":generateContent": Gemini(),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, body = 200, self.server.answer(self.path.partition("?")[0], request)
        except Exception as fault:
            status, body = 400, {"error": {"message": f"{fault!r} in {request}"}}
        kind, data = "application/json", json.dumps(body).encode()
        if status == 200 and request.get("stream"):
            kind, data = "text/event-stream", self.server.as_events(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play()

    def play(self, *replies):
        """Start a conversation with these replies. One with no calls follows them."""
        self._replies, self._said, self.requests = list(replies), [], []

    def answer(self, path, request):
        [self._api] = [api for ending, api in APIS.items() if path.endswith(ending)]
        if request.get("thread", {}).get("type") == "continue":
            # Anthropic's tool runner leaves the conversation with the server.
            earlier = self.requests[-1]
            messages = [*earlier["messages"], self._said[-1], *request["messages"]]
            request = {**earlier, "messages": messages}
        self._api.check(request, self._said)
        self.requests.append(request)
        reply = self._replies.pop(0) if self._replies else Reply()
        body, said = self._api.write(reply)
        self._said += said
        return body | reply.changes

    def as_events(self, body):
        return "".join(
            f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n"
            for event in self._api.stream(body)
        )

    @property
    def answers(self):
        """The text of each result that the model was sent, and whether it was marked as failed."""
        return self._api.answers(self.requests[-1])


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
