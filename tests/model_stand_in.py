"""A scripted stand-in for a coding agent's model. It speaks Anthropic's Messages API and OpenAI's Responses API."""

import itertools
import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNSCRIPTED = "The script has no more steps."
_NOTES = re.compile("<anchorline-notes>.*?</anchorline-notes>", re.DOTALL)
_numbers = itertools.count(1)


@dataclass
class Call:
    """A model's call of a tool. The input of Codex's `exec` is JavaScript, and any other is a dict."""

    tool: str
    input: dict | str
    namespace: str = ""
    id: str = field(default_factory=lambda: f"call_{next(_numbers):06}")
    result: str | None = None
    """The text that the agent gave back to the model, once it has."""


class Model:
    """A server on `listener` that answers each prompt with the steps of its script, one for each request.

    A step is a text, a `Call`, a list of those for one message, or a function that returns a step when it is due.
    """

    def __init__(self, listener):
        self.requests = []
        """The body of each request of a conversation, without those for a title and the like."""
        self._scripts, self._calls = {}, {}
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                speak = _APIS.get(self.path.partition("?")[0])
                if not speak:
                    return self.send_error(404)
                request = json.loads(body)
                events = list(speak(request, model._next_step(request)))
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in events:
                    self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
                return None

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(listener.getsockname(), Handler, bind_and_activate=False)
        self._http.socket.close()
        self._http.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, prompt, *steps):
        """Give the steps that follow a prompt, or a subagent's brief, which holds these words. Return the words."""
        self._scripts[prompt] = deque(steps)
        return prompt

    def has_finished(self, prompt):
        return not self._scripts[prompt]

    def heard(self, prompt):
        """Return all that the model was told in its last request after `prompt`."""
        last = next(request for request in reversed(self.requests) if self._prompt_of(request) == prompt)
        return _text(_items(last))

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def _next_step(self, request):
        items = _items(request)
        has_tools = request.get("tools") or any(item.get("tools") for item in items)
        if not has_tools or '"title"' in json.dumps(request.get("text")):
            return ["Untitled"]
        self.requests.append(request)
        for part in (*items, *(part for item in items for part in _parts(item))):
            call = self._calls.get(part.get("tool_use_id") or part.get("call_id"))
            if call and (result := part.get("content", part.get("output"))) is not None:
                call.result = _text(result)
        steps = self._scripts.get(self._prompt_of(request))
        step = steps.popleft() if steps else UNSCRIPTED
        step = step() if callable(step) else step
        parts = step if isinstance(step, list) else [step]
        self._calls |= {part.id: part for part in parts if isinstance(part, Call)}
        return parts

    def _prompt_of(self, request):
        """Return the scripted prompt that the user's side said last. One that a hook recalls does not count."""
        said = [part for item in _items(request) if item.get("role") != "assistant" for part in _parts(item)]
        texts = (_NOTES.sub("", part.get("text", "")) for part in reversed(said))
        return next((prompt for text in texts for prompt in reversed(self._scripts) if prompt in text), None)


def _items(request):
    return request.get("messages") or request.get("input") or []


def _parts(item):
    content = item.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content


def _text(content):
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text([content.get(name) for name in ("text", "content", "output")])
    return content or ""


def _messages_events(request, parts):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": request["model"]}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, part in enumerate(parts):
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": part.id, "name": part.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.input)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if isinstance(parts[-1], Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses_events(request, parts):
    response = {"id": f"resp_{next(_numbers)}"}
    yield {"type": "response.created", "response": response}
    for part in parts:
        if isinstance(part, str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": part}]}
        elif isinstance(part.input, str):
            item = {"type": "custom_tool_call", "call_id": part.id, "name": part.tool, "input": part.input}
        else:
            item = {"type": "function_call", "call_id": part.id, "name": part.tool, "arguments": json.dumps(part.input)}
        if isinstance(part, Call) and part.namespace:
            item["namespace"] = part.namespace
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


_APIS = {"/v1/messages": _messages_events, "/v1/responses": _responses_events}
