"""How a person gets in: by an invitation, a password, or a ticket for a browser."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import InvalidInput, Unauthorized
from ...memory.access import accounts, credentials
from ...memory.access.caller import Caller, Role
from ...memory.access.credentials import CredentialKind
from ..context import RequestContext
from ..requests import Request, text_field

Secret = Annotated[str, Meta(max_length=limits.PASSWORD_CHARS)]


class JoinRequest(Request):
    code: Annotated[Secret, Meta(description="The invitation.")]
    password: Secret


class SignInRequest(Request):
    name: Annotated[str, text_field("A user's name.", limits.NAME_CHARS)]
    password: Secret


class PasswordRequest(Request):
    password: Annotated[Secret, Meta(description="The present one.")]
    new_password: Secret


class SignedIn(Struct):
    name: str
    role: Role
    token: Annotated[str, Meta(description="A bearer token with all of the user's rights. It is shown only once.")]


class SignedOut(Struct):
    name: str


class Ticket(Struct):
    ticket: Annotated[str, Meta(description="For `POST /v1/session`, once and within a minute.")]


class Identity(Struct):
    name: str
    role: Role
    read: Annotated[list[str], Meta(description="Namespaces. A pattern ends in `*`.")]
    write: list[str]
    repos: list[str]


def join(context: RequestContext, request: JoinRequest) -> SignedIn:
    """Accept an invitation, set the user's password, and sign in."""
    with limited_attempt(context, ""):
        password = credentials.hash_password(request.password)
        if (user := credentials.authenticate(context.database, request.code, (CredentialKind.INVITATION,))) is None:
            raise Unauthorized("The invitation is wrong, used or expired.", "Ask an admin for a new one.")
    return _with_new_password(context, user, password)


def sign_in(context: RequestContext, request: SignInRequest) -> SignedIn:
    """Exchange a user's password for a bearer token."""
    return _signed_in(context, proven_user(context, request.name, request.password))


def change_password(context: RequestContext, request: PasswordRequest) -> SignedIn:
    """Sign the user out everywhere, and in again here. The user's agents keep their tokens."""
    user = proven_user(context, _user(context).name, request.password)
    return _with_new_password(context, user, credentials.hash_password(request.new_password))


def sign_out(context: RequestContext, request: Request) -> SignedOut:
    """End every login and browser session of the user. The user's agents keep their tokens."""
    credentials.sign_out(context.database, _user(context).account)
    return SignedOut(context.caller.name)


def browser_ticket(context: RequestContext, request: Request) -> Ticket:
    """Let a browser sign in as the caller without a password."""
    return Ticket(credentials.issue(context.database, CredentialKind.TICKET, context.caller.account))


def whoami(context: RequestContext, request: Request) -> Identity:
    """Return the caller's name, and the rights that it has now."""
    caller = context.caller
    rights = (sorted(names.patterns) for names in (caller.reads, caller.writes, caller.repositories))
    return Identity(caller.name or accounts.OWNER_NAME, caller.role, *rights)


def proven_user(context: RequestContext, name: str, password: str) -> Caller:
    """Return the user with this name and password, or refuse."""
    with limited_attempt(context, name):
        account = credentials.check_password(context.database, name, password)
        if not (user := account and accounts.caller_of(context.database, account)):
            raise Unauthorized("The name or the password is wrong.", "An admin can invite you again.")
    return user


@contextmanager
def limited_attempt(context: RequestContext, name: str) -> Iterator[None]:
    """Count an attempt to sign in as failed until it succeeds, so that many at once get no more guesses."""
    rates = context.home.rates
    counted = [(rates.sign_ins_from, context.caller.address)]
    if name:
        counted.append((rates.sign_ins_as, name.lower()))
    for rate, key in counted:
        rate.take(key)
    yield
    for rate, key in counted:
        rate.give_back(key)


def _with_new_password(context: RequestContext, user: Caller, password_hash: str) -> SignedIn:
    with context.database.write():
        credentials.store_password(context.database, user.account, password_hash)
        credentials.sign_out(context.database, user.account)
        return _signed_in(context, user)


def _signed_in(context: RequestContext, user: Caller) -> SignedIn:
    return SignedIn(user.name, user.role, credentials.issue(context.database, CredentialKind.LOGIN, user.account))


def _user(context: RequestContext) -> Caller:
    if context.caller.is_token or not context.caller.account:
        who = "an agent's token" if context.caller.is_token else "the owner of the server's home"
        raise InvalidInput(f"Only a user has a password and logins, and this caller is {who}.")
    return context.caller
