"""Signing in, and who may do what."""

from __future__ import annotations

import re

from .visit import PAGE_ROWS, Page, Visit, page, view

_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


@view("/sign-in")
def sign_in(visit: Visit) -> Page:
    return page("sign_in", then=visit["next"] if _OWN_ADDRESS.fullmatch(visit["next"]) else "/")


@view("/join")
def join(visit: Visit) -> Page:
    return page("join")


@view("/team")
def account(visit: Visit) -> Page:
    return page("account", identity=visit.call("whoami"))


@view("/team/people")
def people(visit: Visit) -> Page:
    return page("people", found=visit.call("user_list"))


@view("/team/tokens")
def tokens(visit: Visit) -> Page:
    return page("tokens", tokens=visit.call("token_list").tokens)


@view("/team/namespaces")
def namespaces(visit: Visit) -> Page:
    return page("namespaces", namespaces=visit.call("namespace_list").namespaces)


@view("/team/audit")
def audit(visit: Visit) -> Page:
    wanted = {**visit.given("who", "action"), "failed": bool(visit["failed"]), "before": visit.number("before")}
    return page("audit", entries=visit.call("audit_log", **wanted, limit=PAGE_ROWS).entries)


@view("/team/models")
def models(visit: Visit) -> Page:
    return page("models", providers=visit.call("provider_list").providers)
