"""Asks the configured language models, one after another, until one gives a usable reply."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from ..core import limits
from ..core.errors import Unavailable
from ..memory.access import providers, vault
from ..memory.access.providers import ModelApi, Provider
from ..memory.db.database import Database
from ..memory.masking import masking

T = TypeVar("T")

_REPLY_TOKENS = 1_024
_CONNECT_SECONDS = 5
# Ollama cuts a prompt to its default window without a word.
_OLLAMA_WINDOW = 8_192


class Models:
    """For one piece of work. A provider that could not be reached is not tried again in it."""

    def __init__(self, database: Database, purpose: str) -> None:
        self._database, self._purpose = database, purpose
        self.chain = providers.chain(database)
        self.used = ""
        """The provider and model of the last usable reply."""
        self.cost = 0.0
        self.problems: list[str] = []

    def ask(self, instructions: str, prompt: str, read: Callable[[str], T | None]) -> T | None:
        """`read` makes sense of a reply, or gives None to pass it over. Secrets are masked on the way out."""
        prompt = masking.mask(self._database, masking.without_private(prompt))
        for provider in list(self.chain):
            try:
                key = provider.sealed_key and vault.unseal(self._database, provider.sealed_key)
                reply, *tokens = _complete(provider, key, instructions, prompt)
            except Unavailable as error:
                providers.record_call(self._database, provider, self._purpose, True, 0, 0)
                self.problems.append(f"{provider.name}: {error.message}")
                self.chain.remove(provider)
                continue
            result = read(reply.rpartition("</think>")[2].strip())
            self.cost += providers.record_call(self._database, provider, self._purpose, result is None, *tokens)
            if result is not None:
                self.used = f"{provider.name} ({provider.model})"
                return result
            self.problems.append(f"{provider.name}: Its reply lacked the form or the citations that were asked for.")
        return None


def _complete(provider: Provider, key: str, instructions: str, prompt: str) -> tuple[str, int, int]:
    """The reply, and how many tokens were read and written."""
    asked = [{"role": "user", "content": prompt}]
    body = {"model": provider.model, "messages": [{"role": "system", "content": instructions}, *asked]}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        if provider.api == ModelApi.ANTHROPIC:
            body |= {"system": instructions, "messages": asked, "max_tokens": _REPLY_TOKENS}
            headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
            answer = _post(f"{provider.url.removesuffix('/v1')}/v1/messages", headers, body)
            text = "".join(part["text"] for part in answer["content"] if part["type"] == "text")
            tokens = (answer["usage"]["input_tokens"], answer["usage"]["output_tokens"])
        elif provider.api == ModelApi.OLLAMA:
            body |= {"stream": False, "options": {"num_predict": _REPLY_TOKENS, "num_ctx": _OLLAMA_WINDOW}}
            answer = _post(f"{provider.url}/api/chat", headers, body)
            text = answer["message"]["content"]
            tokens = (answer.get("prompt_eval_count", 0), answer.get("eval_count", 0))
        else:
            answer = _post(f"{provider.url}/chat/completions", headers, body | {"max_completion_tokens": _REPLY_TOKENS})
            text, usage = answer["choices"][0]["message"]["content"], answer.get("usage") or {}
            tokens = (usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0))
        return msgspec.convert((text or "", *tokens), tuple[str, int, int])
    except (LookupError, TypeError, AttributeError, msgspec.MsgspecError, RecursionError):
        raise Unavailable(f"It does not answer as the {provider.api} API does.") from None


def _post(url: str, headers: dict[str, str], body: object) -> Any:
    """It follows no redirect, and repeats no error text, since either could give the key away."""
    import httpx

    content, deadline = bytearray(), time.monotonic() + limits.MODEL_SECONDS
    timeout = httpx.Timeout(limits.MODEL_SECONDS, connect=_CONNECT_SECONDS)
    headers = headers | {"Content-Type": "application/json"}
    try:
        with httpx.stream("POST", url, headers=headers, content=json.dumps(body), timeout=timeout) as response:
            if response.status_code != httpx.codes.OK:
                raise Unavailable(f"It answered with HTTP status {response.status_code}.")
            for piece in response.iter_bytes():
                content += piece
                if len(content) > limits.MODEL_ANSWER_BYTES or time.monotonic() > deadline:
                    raise Unavailable("Its answer is too long or too slow.")
    except httpx.ReadTimeout:
        raise Unavailable(f"It did not answer within {limits.MODEL_SECONDS} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unavailable(f"It could not be reached ({type(error).__name__}).") from None
    return msgspec.json.decode(content)
