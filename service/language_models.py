"""The language models that `ask` and dreaming use: setting them up, and trying each until one gives a reply."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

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

if TYPE_CHECKING:
    from .model_apis import Reply

T = TypeVar("T")

# A server with a small window refuses a call that asks for more than fits.
_USUAL_REPLY_TOKENS = 1_024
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
        self._needing_room: set[Provider] = set()

    def ask(self, instructions: str, prompt: str, parse: Callable[[str], T | None]) -> T | None:
        """Return the first whole reply that `parse` does not turn into None. Secrets in the prompt are masked."""
        prompt = masking.mask(self._database, masking.without_private(prompt))
        for provider in list(self.providers):
            try:
                reply = self._reply(provider, instructions, prompt)
            except Unavailable as error:
                providers.record_call(self._database, provider, self._purpose, True, 0, 0)
                self.problems.append(f"{provider.name}: {error.message}")
                self.providers.remove(provider)
                continue
            result = None if reply.problem else parse(reply.answer)
            self._record(provider, reply, failed=result is None)
            if result is not None:
                self.used = f"{provider.name} ({provider.model})"
                return result
            problem = reply.problem or "Its reply lacked the form or the citations that were asked for."
            self.problems.append(f"{provider.name}: {problem}")
        return None

    def _reply(self, provider: Provider, instructions: str, prompt: str) -> Reply:
        """Call the provider, and once more with room to think if it runs out of tokens."""
        from .model_apis import complete  # Slow to load.

        key = provider.sealed_key and vault.unseal(self._database, provider.sealed_key)
        if provider not in self._needing_room:
            reply = complete(provider, key, instructions, prompt, _USUAL_REPLY_TOKENS)
            if not reply.ran_out_of_tokens:
                return reply
            self._record(provider, reply, failed=True)
            self._needing_room.add(provider)
        return complete(provider, key, instructions, prompt, limits.MODEL_REPLY_TOKENS)

    def _record(self, provider: Provider, reply: Reply, *, failed: bool) -> None:
        tokens = (reply.input_tokens, reply.output_tokens)
        self.cost += providers.record_call(self._database, provider, self._purpose, failed, *tokens)


def _listed(context: RequestContext) -> ProviderList:
    views = []
    for provider in providers.chain(context.database):
        spent = dict(zip(_SPENDING, providers.spending(context.database, provider.name), strict=True))
        views.append(view_of(ProviderView, provider, has_key=bool(provider.sealed_key), **spent))
    return ProviderList(views)
