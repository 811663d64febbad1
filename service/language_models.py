"""The language models that `ask` and dreaming use: setting them up, and trying each until one gives a reply."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ..core import limits
from ..core.errors import Unavailable
from ..memory.access import providers, vault
from ..memory.access.providers import ModelApi, Provider
from ..memory.db.database import Database
from ..memory.masking import masking
from .context import RequestContext
from .notes.views import view_of
from .requests import Request, text_field

T = TypeVar("T")

_REPLY_TOKENS = 1_024
_CONNECT_SECONDS = 5
# Ollama cuts a prompt to its default window silently.
_OLLAMA_WINDOW = 8_192
_SPENDING = ("calls", "failures", "input_tokens", "output_tokens", "cost")

ProviderName = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARS)]
Price = Annotated[float, Meta(description="US dollars for a million tokens.", ge=0, le=1_000_000)]


class ProviderAddRequest(Request):
    name: ProviderName
    api: ModelApi
    url: Annotated[str, text_field("For `openai`, the part before /chat/completions.", limits.KEY_CHARS)]
    model: ProviderName
    key: Annotated[str, text_field("Stored encrypted, and never shown again.", limits.KEY_CHARS)] = ""
    input_price: Price | None = None
    output_price: Price | None = None


class ProviderListRequest(Request):
    pass


class ProviderRemoveRequest(Request):
    name: ProviderName


class ProviderView(Struct):
    name: str
    api: str
    url: str
    model: str
    has_key: bool
    input_price: float
    output_price: float
    calls: int
    failures: int
    input_tokens: int
    output_tokens: int
    cost: float


class ProviderList(Struct):
    providers: Annotated[list[ProviderView], Meta(description="In the order in which they are tried.")]


def provider_add(context: RequestContext, request: ProviderAddRequest) -> ProviderList:
    """Add a language model to the chain, or change the one of that name. A price left out stays, or is 0."""
    database = context.database
    with database.write():
        old = next((known for known in providers.chain(database) if known.name == request.name), None)
        input_price = request.input_price if request.input_price is not None else old.input_price if old else 0
        output_price = request.output_price if request.output_price is not None else old.output_price if old else 0
        provider = Provider(request.name, request.api, request.url, request.model, input_price, output_price)
        providers.save(database, provider, request.key.strip())
    return _listed(context)


def provider_list(context: RequestContext, request: ProviderListRequest) -> ProviderList:
    """List the language models, with what each has cost."""
    return _listed(context)


def provider_remove(context: RequestContext, request: ProviderRemoveRequest) -> ProviderList:
    """Remove a language model and its key."""
    providers.remove(context.database, request.name)
    return _listed(context)


class ModelChain:
    """The language models for one piece of work. A provider that cannot be reached is dropped for the rest of it."""

    def __init__(self, database: Database, purpose: str) -> None:
        self._database, self._purpose = database, purpose
        self.providers = providers.chain(database)
        self.used = ""
        """The provider and model of the last usable reply."""
        self.cost = 0.0
        self.problems: list[str] = []

    def ask(self, instructions: str, prompt: str, parse: Callable[[str], T | None]) -> T | None:
        """Return the first reply that `parse` does not turn into None. Secrets in the prompt are masked."""
        prompt = masking.mask(self._database, masking.without_private(prompt))
        for provider in list(self.providers):
            try:
                key = provider.sealed_key and vault.unseal(self._database, provider.sealed_key)
                reply, *tokens = _complete(provider, key, instructions, prompt)
            except Unavailable as error:
                providers.record_call(self._database, provider, self._purpose, True, 0, 0)
                self.problems.append(f"{provider.name}: {error.message}")
                self.providers.remove(provider)
                continue
            result = parse(reply.rpartition("</think>")[2].strip())
            self.cost += providers.record_call(self._database, provider, self._purpose, result is None, *tokens)
            if result is not None:
                self.used = f"{provider.name} ({provider.model})"
                return result
            self.problems.append(f"{provider.name}: Its reply lacked the form or the citations that were asked for.")
        return None


def _complete(provider: Provider, key: str, instructions: str, prompt: str) -> tuple[str, int, int]:
    """Return a provider's reply, and how many tokens it read and wrote."""
    messages = [{"role": "user", "content": prompt}]
    body = {"model": provider.model, "messages": [{"role": "system", "content": instructions}, *messages]}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        if provider.api == ModelApi.ANTHROPIC:
            body |= {"system": instructions, "messages": messages, "max_tokens": _REPLY_TOKENS}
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
    """Post JSON and return the answer. It follows no redirect and quotes no error, since either may leak the key."""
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


def _listed(context: RequestContext) -> ProviderList:
    views = []
    for provider in providers.chain(context.database):
        spent = dict(zip(_SPENDING, providers.spending(context.database, provider.name), strict=True))
        views.append(view_of(ProviderView, provider, has_key=bool(provider.sealed_key), **spent))
    return ProviderList(views)
