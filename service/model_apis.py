"""One call of a language model, in the API of its provider."""

from __future__ import annotations

import json
import time
from contextlib import closing
from typing import Any, NamedTuple

import httpx
import msgspec

from ..core import limits
from ..core.errors import Unavailable
from ..memory.access.providers import ModelApi, Provider
from .http_clients import HttpClients, cause_of, retry_after

_CONNECT_SECONDS = 5
# Ollama cuts a prompt to its default window silently.
_OLLAMA_PROMPT_TOKENS = 7_168
# 529 is Anthropic's "overloaded".
_RETRIED_STATUSES = (429, 500, 502, 503, 504, 529)
_OUT_OF_TOKENS = ("length", "max_tokens")
_UNFINISHED = (*_OUT_OF_TOKENS, "model_length", "model_context_window_exceeded", "content_filter", "refusal", "error")


class Reply(NamedTuple):
    text: str
    stop_reason: str
    input_tokens: int
    output_tokens: int

    @property
    def ran_out_of_tokens(self) -> bool:
        return self.stop_reason in _OUT_OF_TOKENS

    @property
    def answer(self) -> str:
        """The text without the thoughts that some servers leave in it."""
        text = self.text.rpartition("</think>")[2].strip()
        return "" if text.startswith("<think>") else text

    @property
    def problem(self) -> str:
        """Why it is no answer, or an empty string."""
        if self.stop_reason in _UNFINISHED:
            return f"Its reply was cut off ({self.stop_reason})."
        return "" if self.answer else "Its reply was empty."


class _Refused(Unavailable):
    """An answer with a status other than 200. Its body is never shown, since it may repeat the key."""

    def __init__(self, status: int, body: bytes, wait: float | None) -> None:
        super().__init__(f"It answered with HTTP status {status}.")
        self.status_code, self.body, self.wait = status, body, wait


def complete(provider: Provider, key: str, instructions: str, prompt: str, tokens: int) -> Reply:
    """Return a provider's reply of at most `tokens` tokens, its thoughts included."""
    call = {ModelApi.ANTHROPIC: _anthropic, ModelApi.OLLAMA: _ollama, ModelApi.OPENAI: _openai}[ModelApi(provider.api)]
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
    try:
        return msgspec.convert(call(provider, key, messages, tokens), Reply)
    except (LookupError, TypeError, AttributeError, msgspec.MsgspecError, RecursionError, UnicodeError):
        raise Unavailable(f"It does not answer as the {provider.api} API does.") from None


def _anthropic(provider: Provider, key: str, messages: list[dict[str, str]], tokens: int) -> tuple[object, ...]:
    body = {"model": provider.model, "system": messages[0]["content"], "messages": messages[1:], "max_tokens": tokens}
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    answer = post(f"{provider.url.removesuffix('/v1')}/v1/messages", headers, body)
    usage = answer["usage"]
    return _text(answer["content"]), answer.get("stop_reason") or "", usage["input_tokens"], usage["output_tokens"]


def _ollama(provider: Provider, key: str, messages: list[dict[str, str]], tokens: int) -> tuple[object, ...]:
    options = {"num_predict": tokens, "num_ctx": _OLLAMA_PROMPT_TOKENS + tokens}
    body = {"model": provider.model, "messages": messages, "stream": False, "think": False, "options": options}
    answer = post(f"{provider.url}/api/chat", _bearer(key), body)
    reason = answer.get("done_reason", "") if answer.get("done", True) else "error"
    return _text(answer["message"]["content"]), reason, answer.get("prompt_eval_count", 0), answer.get("eval_count", 0)


def _openai(provider: Provider, key: str, messages: list[dict[str, str]], tokens: int) -> tuple[object, ...]:
    url, body = f"{provider.url}/chat/completions", {"model": provider.model, "messages": messages}
    try:
        answer = post(url, _bearer(key), body | {"max_completion_tokens": tokens})
    except _Refused as refused:
        # OpenAI's reasoning models take only the new name of this field, and Mistral only the old one.
        if refused.status_code not in (400, 422) or b"max_completion_tokens" not in refused.body:
            raise
        answer = post(url, _bearer(key), body | {"max_tokens": tokens})
    choice, usage = answer["choices"][0], answer.get("usage") or {}
    text, reason = _text(choice["message"].get("content")), choice.get("finish_reason") or ""
    return text, reason, usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _text(content: Any) -> object:
    """Return a message's text. Anthropic, and Mistral's reasoning models, send a list of parts that has thoughts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def post(url: str, headers: dict[str, str], body: object) -> Any:
    """Post JSON and return the answer. A busy provider is asked again, after the time that it asks for."""
    waited = 0.0
    for retry in range(limits.MODEL_RETRIES):
        try:
            return _post_once(url, headers, body)
        except _Refused as refused:
            wait = 2**retry if refused.wait is None else refused.wait
            # OpenAI also answers 429 when the account has no credit left.
            is_temporary = refused.status_code in _RETRIED_STATUSES and b"insufficient_quota" not in refused.body
            if not is_temporary or waited + wait > limits.MODEL_WAIT_SECONDS:
                raise
        time.sleep(wait)
        waited += wait
    return _post_once(url, headers, body)


def _post_once(url: str, headers: dict[str, str], body: object) -> Any:
    """Post JSON and return the answer. It follows no redirect, which could leak the key."""
    content, deadline = bytearray(), time.monotonic() + limits.MODEL_SECONDS
    timeout = httpx.Timeout(limits.MODEL_SECONDS, connect=_CONNECT_SECONDS)
    headers = headers | {"Content-Type": "application/json"}
    try:
        with (
            closing(HttpClients()) as clients,
            clients.to(url).stream("POST", url, headers=headers, content=json.dumps(body), timeout=timeout) as response,
        ):
            for piece in response.iter_bytes():
                content += piece
                if len(content) > limits.MODEL_ANSWER_BYTES or time.monotonic() > deadline:
                    raise Unavailable("Its answer is too long or too slow.")
    except httpx.ReadTimeout:
        raise Unavailable(f"It did not answer within {limits.MODEL_SECONDS} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unavailable(f"It could not be reached: {cause_of(error)}.") from None
    if response.status_code != httpx.codes.OK:
        raise _Refused(response.status_code, bytes(content), retry_after(response.headers))
    return msgspec.json.decode(content)
