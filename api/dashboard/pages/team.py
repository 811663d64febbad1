"""The pages of sign-in, people, tokens, namespaces, the audit log and models."""

from __future__ import annotations

import re

from ..request import PAGE_ROWS, PageRequest
from .registry import Page, page, view

_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


@view("/sign-in")
def sign_in(request: PageRequest) -> Page:
    return page("sign_in", then=request["next"] if _OWN_ADDRESS.fullmatch(request["next"]) else "/")


@view("/join")
def join(request: PageRequest) -> Page:
    return page("join")


@view("/team")
def account(request: PageRequest) -> Page:
    return page("account", identity=request.call("whoami"))


@view("/team/people")
def people(request: PageRequest) -> Page:
    return page("people", found=request.call("user_list"))


@view("/team/tokens")
def tokens(request: PageRequest) -> Page:
    return page("tokens", tokens=request.call("token_list").tokens)


@view("/team/namespaces")
def namespaces(request: PageRequest) -> Page:
    return page("namespaces", namespaces=request.call("namespace_list").namespaces)


@view("/team/audit")
def audit(request: PageRequest) -> Page:
    wanted = {**request.given("who", "action"), "failed": bool(request["failed"]), "before": request.number("before")}
    return page("audit", entries=request.call("audit_log", **wanted, limit=PAGE_ROWS).entries)


@view("/team/models")
def models(request: PageRequest) -> Page:
    return page("models", providers=request.call("provider_list").providers)
