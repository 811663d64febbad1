"""Good input of each format, all invented. NUMBER stands for that of the case, so that no row is a duplicate."""

_AT = "2025-03-01T09:00:00Z"
_SAID = "Till NUMBER rounds `total` up."

_ROW = {"text": _SAID, "namespace": "shop", "kind": "task", "key": "k NUMBER", "session": "s", "at": _AT, "tags": ["a"]}
_ROW |= {"confidence": 0.5, "origin": "person", "pinned": True, "expires_at": 32_000_000_000, "task_state": "open"}
_ROW |= {"owner": "team", "author": "team", "source": "a chat"}
_MEM0 = {"id": "NUMBER", "memory": _SAID, "created_at": _AT, "updated_at": _AT, "categories": ["a"], "user_id": "u"}
_MESSAGE = {"id": "m", "author": {"role": "user"}, "create_time": 1.7e9, "metadata": {}}
_MESSAGE |= {"content": {"content_type": "text", "parts": [_SAID]}}
_CHATGPT = {"id": "NUMBER", "title": "Tills", "create_time": 1.7e9, "current_node": "b"}
_CHATGPT |= {"mapping": {"a": {"parent": None}, "b": {"parent": "a", "message": _MESSAGE}}}
_CLAUDE = {"uuid": "NUMBER", "name": "Tills", "created_at": _AT}
_CLAUDE |= {"chat_messages": [{"uuid": "m", "sender": "human", "content": [{"type": "text", "text": _SAID}]}]}
IMPORTS = ([_ROW], [{"text": _SAID, "kind": "scratch", "at": 1.7e9}], [_MEM0], [_CHATGPT], [_CLAUDE])

MARKDOWN = """\
---
title: Tills
kind: fact
date: 2025-03-01
tags: [money, "rounding"]
pinned: true
author: team
---
# Rounding

Till rounds `total` up. <private>not this</private>

```python
total()
```
"""
YAML = """\
at: 2025-03-01 09:30:00 +99:00
key: !!binary aGk=
tags: !!set {a, b}
? [a]
: 0x1f
kind: !!timestamp 1
source: !!bool maybe
namespace: "\\ud800"
title: "\\U00110000"
author: !!float ""
id: &a 1:30
versions: *a
<<: {1: =}
"""
HTML = """\
<!doctype html><html><head><meta charset="utf-8"><title>Tills</title></head><body><h2>Rounding</h2>
<ol start="3"><li>Up &#233; &amp; <b>down</b></li></ol><![CDATA[a]]><!-- b --><pre><code>total()</code></pre>
<table><tr><th colspan="2">a</th></tr><tr><td>b</td><td>c<br></td></tr></table>
<dl><dt>a</dt><dd>b</dd></dl></body></html>
"""
PDF = """\
%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F <</Subtype/Type1/BaseFont/Courier>>>>>>>> endobj
4 0 obj <</Length 24>> stream
BT /F 9 Tf (Tills) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF
"""


def _claude(name, role, content):
    about = {"sessionId": "NUMBER", "timestamp": _AT, "isSidechain": False, "agentId": "a"}
    return {"type": role, "uuid": f"{name} NUMBER", "message": {"content": content}} | about


def _codex(**payload):
    return {"timestamp": _AT, "type": "response_item", "payload": payload}


def _pi(name, **message):
    return {"type": "message", "id": f"{name} NUMBER", "timestamp": _AT, "message": message}


HISTORIES = {
    "claude": [
        {"type": "queue-operation"},
        _claude("a", "user", [{"type": "text", "text": _SAID}]),
        _claude("b", "assistant", [{"type": "tool_use", "id": "t", "name": "bash", "input": {"command": "make"}}]),
        _claude("c", "user", [{"type": "tool_result", "tool_use_id": "t", "content": "no rule", "is_error": True}]),
        _claude("d", "assistant", "It is done."),
    ],
    "codex": [
        {"type": "session_meta", "payload": {"id": "NUMBER"}},
        _codex(type="message", role="user", content=[{"type": "input_text", "text": _SAID}]),
        _codex(type="function_call", name="bash", call_id="t", arguments={"command": ["bash", "-lc", "make"]}),
        _codex(type="function_call_output", call_id="t", output='{"output": "no rule", "metadata": {"exit_code": 2}}'),
        _codex(type="message", role="assistant", content="It is done."),
    ],
    "pi": [
        {"type": "session", "id": "NUMBER"},
        _pi("a", role="assistant", content=[{"type": "toolCall", "id": "t", "name": "read", "arguments": {"n": 1}}]),
        _pi("b", role="toolResult", toolCallId="t", isError=True, content=[{"type": "text", "text": "no rule"}]),
        _pi("c", role="bashExecution", command="make", output="no rule", exitCode=2),
        _pi("d", role="assistant", content="It is done."),
    ],
}
HERMES = [
    {"session_id": "NUMBER", "role": "system"},
    {"session_id": "NUMBER", "role": "user", "content": _SAID, "timestamp": 1.7e9},
    {"session_id": "NUMBER", "role": "assistant", "tool_calls": [{"id": "t", "function": {"name": "bash"}}]},
    {"session_id": "NUMBER", "role": "tool", "tool_call_id": "t", "content": {"output": "no rule", "exit_code": 2}},
    {"session_id": "NUMBER", "role": "assistant", "content": "It is done."},
]

SETTINGS = """\
include = ["src/", "*.py"]  # Nothing else.
exclude = ['**/[a-c]?.md', "!docs/\\u00e9"]
vendored = ["/third party/**"]
"""
CODEOWNERS = """\
# Tills
*.py @tills team@example.com
^[Docs][2] @writers
/docs/**/a\\ b.md
!docs/*
src/(é|e)/.*\\\\.c{1,2} @tills/c
"""
BUILD = [
    {
        "directory": "/ci/build",
        "file": "../a.c",
        "command": 'ccache cc -DA="b c" -I inc -Wp,-DB @a.rsp -o a.dir/a.o ../a.c',
    },
    {
        "directory": "/ci",
        "file": "b.cc",
        "arguments": ["c++", "-std=c++17", "-include", "b.h", "b.cc"],
        "output": "b.o",
    },
    {"directory": "C:\\ci", "file": "c.cpp", "command": 'cl.exe /I"a b" /std:c++latest /DC=\\"d\\" c.cpp'},
]
