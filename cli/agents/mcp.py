"""MCP over stdio: each message goes to the server's /mcp, with the checkout that it is about."""

from __future__ import annotations

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

from ...client import Client
from ...client.connection import WHERE_KEY
from ...core import limits
from ...core.errors import AnchorlineError
from .whereabouts import locate
from .workspace import Workspace

_PARSE_ERROR = -32700
_INTERNAL_ERROR = -32603
_CALLS_AT_ONCE = 16


def relay(client: Client, incoming: BinaryIO, outgoing: BinaryIO) -> None:
    """Pass messages to the server concurrently, until the input has ended and every request has its answer."""
    client.idle_sockets = {}
    writing = threading.Lock()
    awaited: set[str] = set()

    def send(reply: bytes) -> None:
        with writing:
            outgoing.write(reply.rstrip() + b"\n")
            outgoing.flush()

    workspace = Workspace(client, send)

    def answer(message: Any, key: str) -> None:
        workspace.wait()
        reply = _reply(client, message) if not key or key in awaited else b""
        if reply and (not key or key in awaited):
            awaited.discard(key)
            send(reply)

    with ThreadPoolExecutor(_CALLS_AT_ONCE) as threads:
        while line := incoming.readline(limits.REQUEST_BYTES):
            rest = line
            while len(rest) == limits.REQUEST_BYTES and not rest.endswith(b"\n"):
                rest = incoming.readline(limits.REQUEST_BYTES)  # Skip the rest; the start fails to parse.
            try:
                message = json.loads(line.decode())
            except (ValueError, RecursionError):
                if line.strip():
                    send(_error(None, _PARSE_ERROR, "The message is not valid JSON, or is too large."))
                continue
            if workspace.handle(message):
                continue
            if not isinstance(message, dict):
                threads.submit(answer, message, "")
            elif "id" in message:
                awaited.add(key := repr(message["id"]))
                threads.submit(answer, message, key)
            elif message.get("method") == "notifications/cancelled" and isinstance(message.get("params"), dict):
                awaited.discard(repr(message["params"].get("requestId")))


def _reply(client: Client, message: Any) -> bytes:
    """Return the server's reply to a message or a batch, or a JSON-RPC error if it cannot be reached."""
    if isinstance(message, list) and message and all(isinstance(item, dict) for item in message):
        replies = [reply.strip() for item in message if "id" in item and (reply := _reply(client, item))]
        return b"[%b]" % b",".join(replies) if replies else b""
    fields = message if isinstance(message, dict) else {}
    try:
        where, remark = _add_where(client, fields.get("params")) if fields.get("method") == "tools/call" else ({}, "")
        reply = b"".join(client.post("mcp", message, where))
        return _with_remark(reply, remark) if remark else reply
    except (AnchorlineError, OSError) as error:
        return _error(fields.get("id"), _INTERNAL_ERROR, f"{error} {getattr(error, 'hint', '')}".strip())


def _add_where(client: Client, params: Any) -> tuple[dict[str, Any], str]:
    """Add the checkout or repository that a tool call is about to its `_meta`. Return it, and a remark on it."""
    if not isinstance(params, dict) or not isinstance(meta := params.setdefault("_meta", {}), dict):
        return {}, ""
    arguments = params["arguments"] if isinstance(params.get("arguments"), dict) else {}
    named = {name: value for name in ("checkout", "repo", "branch", "at") if (value := arguments.get(name))}
    named = {name: value for name, value in named.items() if isinstance(value, str)}
    folder, remark = locate(client.settings.home, client.checkout, meta)
    if "checkout" in named:
        named["checkout"], remark = os.path.join(folder, named["checkout"]), ""
    elif "repo" in named or client.repo:
        remark = ""
    else:
        named["checkout"] = folder
    meta[WHERE_KEY] = client.where(named)
    return meta[WHERE_KEY], remark


def _with_remark(reply: bytes, remark: str) -> bytes:
    """Add a block of text to a tool's result. The first block stays the answer alone, for programs that read it."""
    try:
        decoded = json.loads(reply)
        decoded["result"]["content"].append({"type": "text", "text": remark})
    except (ValueError, LookupError):
        return reply
    return json.dumps(decoded).encode()


def _error(request: object, code: int, message: str) -> bytes:
    answered = {"id": request} if isinstance(request, str | int | float) and not isinstance(request, bool) else {}
    reply = {"jsonrpc": "2.0", **answered, "error": {"code": code, "message": message}}
    return json.dumps(reply).encode()
