"""Setting up the language models that `ask` and dreaming use."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...memory.access import providers
from ...memory.access.providers import ModelApi, Provider
from ..context import RequestContext
from ..requests import Request, text_field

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
        old = next((one for one in providers.chain(database) if one.name == request.name), None)
        read = request.input_price if request.input_price is not None else old.input_price if old else 0
        written = request.output_price if request.output_price is not None else old.output_price if old else 0
        provider = Provider(request.name, request.api, request.url, request.model, read, written)
        providers.save(database, provider, request.key.strip())
    return _listed(context)


def provider_list(context: RequestContext, request: ProviderListRequest) -> ProviderList:
    """The language models, with what each has cost."""
    return _listed(context)


def provider_remove(context: RequestContext, request: ProviderRemoveRequest) -> ProviderList:
    """Remove a language model and its key."""
    providers.remove(context.database, request.name)
    return _listed(context)


def _listed(context: RequestContext) -> ProviderList:
    return ProviderList(
        [
            ProviderView(
                *(one.name, one.api, one.url, one.model, bool(one.sealed_key), one.input_price, one.output_price),
                *providers.spending(context.database, one.name),
            )
            for one in providers.chain(context.database)
        ]
    )
