"""Users, agents' tokens, their grants, and the audit log."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ...core import limits
from ...core.errors import Conflict, Forbidden, InvalidInput, NotFound
from ...memory.access import accounts, audit, credentials
from ...memory.access.accounts import Account, AccountKind, Grants
from ...memory.access.caller import Caller, Role
from ...memory.access.credentials import CredentialKind
from ..context import RequestContext
from ..notes.views import timestamp, view_of
from ..requests import Request, text_field

AccountName = Annotated[str, text_field("A user's or a token's name.", limits.NAME_CHARS)]
Lifetime = Annotated[int, Meta(ge=0, le=10**10, description="Seconds from now; 0 is never.")]
Patterns = Annotated[tuple[Annotated[str, Meta(max_length=limits.NAME_CHARS)], ...], Meta(max_length=limits.GRANTS)]


class AccountRequest(Request):
    name: AccountName


class RoleRequest(AccountRequest):
    role: Role


class GrantRequest(AccountRequest, kw_only=True):
    read: Annotated[Patterns, Meta(description="Namespaces to read. `team/*` stands for all that start so.")] = ()
    write: Annotated[Patterns, Meta(description="Namespaces to read and write.")] = ()
    repos: Annotated[Patterns, Meta(description="Repositories.")] = ()

    @property
    def grants(self) -> Grants:
        return Grants(list(self.read), list(self.write), list(self.repos))


class InviteRequest(GrantRequest, kw_only=True):
    role: Annotated[Role | None, Meta(description="By default, member; an existing user's stays.")] = None
    revive: Annotated[bool, Meta(description="Give a removed user their account and private notes back.")] = False


class TokenEditRequest(AccountRequest):
    role: Role | None = None
    expires_in: Lifetime | None = None


class TokenRequest(GrantRequest, kw_only=True):
    role: Annotated[Role | None, Meta(description="By default, member; a viewer's is viewer.")] = None
    expires_in: Lifetime = limits.TOKEN_SECONDS


class Granted(Struct):
    name: str
    read: list[str]
    write: list[str]
    repos: list[str]


class AccountView(Granted):
    role: Role
    state: Annotated[str, Meta(description="`active`, `invited` or `expired`.")]
    created_at: str
    expires_at: str | None
    used_at: Annotated[str | None, Meta(description="To the hour.")]


class NewToken(AccountView):
    token: Annotated[str, Meta(description="It is shown only once.")]


class Invitation(AccountView):
    code: Annotated[str, Meta(description="For `join`, once and within a week. It is shown only once.")]


class TokenList(Struct):
    tokens: list[AccountView]


class UserList(Struct):
    users: list[AccountView]
    everyone: Annotated[Granted, Meta(description="What every user has besides.")]


class Ended(Struct):
    ended: Annotated[list[str], Meta(description="The one that was named, and every token made from it.")]


class AuditRequest(Request):
    who: Annotated[str, text_field("Only this user or token, with the tokens that it made.", limits.NAME_CHARS)] = ""
    action: Annotated[str, text_field("Only this operation.", limits.NAME_CHARS)] = ""
    failed: Annotated[bool, Meta(description="Only refusals and failed writes.")] = False
    before: Annotated[int, Meta(ge=0, le=2**53, description="Only entries with a lower id.")] = 0
    limit: Annotated[int, Meta(ge=1, le=limits.AUDIT_ENTRIES)] = 50


class AuditEntry(Struct):
    id: int
    at: str
    caller: str
    address: Annotated[str, Meta(description="Empty for the home's socket.")]
    client: str
    action: str
    about: dict[str, str]
    outcome: Annotated[str, Meta(description="`ok`, `rejected` for a note, or the error's code.")]


class AuditLog(Struct):
    entries: list[AuditEntry]


def token_create(context: RequestContext, request: TokenRequest) -> NewToken:
    """Make a token for an agent. It reaches only what it is given, and never more than its maker."""
    maker, database = context.caller, context.database
    _require_token_manager(maker)
    role = request.role or (Role.MEMBER if maker.is_at_least(Role.MEMBER) else Role.VIEWER)
    maker.require(role, "Making such a token")
    _require_within(maker, request.grants)
    with database.write():
        token = accounts.add_token(database, request.name, role, maker, request.expires_in)
        _give(context, token, request.grants)
        secret = credentials.issue(database, CredentialKind.TOKEN, token.id)
        return NewToken(**asdict(_view(context, token)), token=secret)


def token_list(context: RequestContext, request: Request) -> TokenList:
    """List the caller's tokens. An admin sees everyone's."""
    tokens = accounts.every(context.database, AccountKind.TOKEN)
    return TokenList([_view(context, token) for token in tokens if _controls(context.caller, token)])


def token_edit(context: RequestContext, request: TokenEditRequest) -> AccountView:
    """Change a token's role, or when it expires. Its secret and its grants stay."""
    database = context.database
    _require_token_manager(context.caller)
    if request.role is None and request.expires_in is None:
        raise InvalidInput("There is nothing to change.", "Give a role or an expiry.")
    with database.write():
        token = _named(context, request.name, AccountKind.TOKEN)
        maker = accounts.caller_of(database, token.maker)
        if token.has_expired or maker is None:
            raise Conflict(f"{token.name} has expired.", "Create a new token.")
        if request.role:
            maker.require(request.role, "Making such a token")
            if request.role is Role.ADMIN and any(accounts.grants_of(database, [token.id])):
                hint = "Take them away first, or choose a lower role."
                raise InvalidInput("An admin reaches everything, so this token's grants would not limit it.", hint)
            accounts.set_role(database, token.id, request.role)
        if request.expires_in is not None:
            accounts.set_lifetime(database, token.id, request.expires_in)
        return _view(context, accounts.get(database, token.id))


def token_revoke(context: RequestContext, request: AccountRequest) -> Ended:
    """End a token at once. What it wrote stays."""
    return Ended(accounts.end(context.database, _named(context, request.name, AccountKind.TOKEN).id))


def user_invite(context: RequestContext, request: InviteRequest) -> Invitation:
    """Add a user, and give the code to join with. For an existing user, this resets the password."""
    database = context.database
    with database.write():
        user = accounts.find(database, request.name)
        if user is None or user.kind != AccountKind.USER:
            user = accounts.add_user(database, request.name, Role.MEMBER, revive=request.revive)
        if request.role:
            accounts.set_role(database, user.id, request.role)
        _give(context, user := accounts.get(database, user.id), request.grants)
        credentials.store_password(database, user.id, None)
        credentials.sign_out(database, user.id)
        code = credentials.issue(database, CredentialKind.INVITATION, user.id)
        return Invitation(**asdict(_view(context, user)), code=code)


def user_list(context: RequestContext, request: Request) -> UserList:
    """List the users, with their roles and grants."""
    users = [_view(context, user) for user in accounts.every(context.database, AccountKind.USER)]
    return UserList(users, _granted(context, None))


def user_role(context: RequestContext, request: RoleRequest) -> AccountView:
    """Change a user's role. A lower one also lowers the user's tokens."""
    user = _named(context, request.name, AccountKind.USER)
    accounts.set_role(context.database, user.id, request.role)
    return _view(context, accounts.get(context.database, user.id))


def user_remove(context: RequestContext, request: AccountRequest) -> Ended:
    """Offboard a user: the password, sessions, grants and tokens end at once. The user's notes stay."""
    return Ended(accounts.end(context.database, _named(context, request.name, AccountKind.USER).id))


def grant(context: RequestContext, request: GrantRequest) -> Granted:
    """Open namespaces and repositories to a user, a token, or `everyone`, which is every user."""
    holder = _holder(context, request)
    if holder and holder.kind == AccountKind.TOKEN and (maker := accounts.caller_of(context.database, holder.maker)):
        _require_within(maker, request.grants)
    _give(context, holder, request.grants)
    return _granted(context, holder)


def ungrant(context: RequestContext, request: GrantRequest) -> Granted:
    """Take grants away. It holds from the next request, for a user's tokens too."""
    holder = _holder(context, request)
    accounts.revoke(context.database, holder.id if holder else accounts.EVERY_USER, request.grants)
    return _granted(context, holder)


def audit_log(context: RequestContext, request: AuditRequest) -> AuditLog:
    """List every write and every refusal, newest first."""
    entries = audit.entries(context.database, **asdict(request))
    return AuditLog([view_of(AuditEntry, entry) for entry in entries])


def _holder(context: RequestContext, request: GrantRequest) -> Account | None:
    """Return the account whose grants the request changes, or None for everyone. Refuse if the caller may not."""
    caller = context.caller
    if not any(request.grants):
        raise InvalidInput("Name a namespace or a repository.", "Use --read, --write or --repo.")
    if caller.is_token:
        caller.require(Role.ADMIN, "Changing grants with a token")
    holder = None if request.name == accounts.EVERYONE else _named(context, request.name, None)
    own = accounts.personal_namespaces(caller.name) & caller.writes
    shares_own = not request.repos and all(pattern in own for pattern in request.read + request.write)
    if not (shares_own or (holder and holder.kind == AccountKind.TOKEN)):
        caller.require(Role.ADMIN, f"Changing a user's grants outside user/{caller.name}")
    return holder


def _named(context: RequestContext, name: str, kind: AccountKind | None) -> Account:
    """Return the user, or the caller's token, of this name. A user may leave their own name off a token's."""
    caller = context.caller
    for spelling in (name, f"{caller.name}/{name}"):
        account = accounts.find(context.database, spelling)
        is_visible = account and (account.kind == AccountKind.USER or _controls(caller, account))
        if account and is_visible and kind in (None, account.kind):
            return account
    hint = f"See `anchorline {kind or 'token'} list`."
    raise NotFound(f"There is no {kind or 'user or token'} called {name!r}.", hint)


def _controls(caller: Caller, token: Account) -> bool:
    """Return whether the caller is an admin, the token itself, or its maker."""
    return caller.is_admin or (caller.account is not None and caller.account in (token.id, token.maker))


def _require_token_manager(caller: Caller) -> None:
    if caller.is_token and not caller.is_admin:
        raise Forbidden(
            "An agent's token cannot make tokens or change them.", "Sign in as a user with `anchorline login`."
        )


def _require_within(maker: Caller, wanted: Grants) -> None:
    rights = {"read": maker.reads, "write to": maker.writes, "use the repository": maker.repositories}
    for (verb, allowed), patterns in zip(rights.items(), wanted, strict=True):
        if beyond := [pattern for pattern in patterns if pattern not in allowed]:
            raise Forbidden(f"A token never exceeds its maker, and {maker.name} may not {verb} {beyond[0]!r}.")


def _give(context: RequestContext, holder: Account | None, given: Grants) -> None:
    if holder and holder.role == Role.ADMIN and any(given):
        raise InvalidInput("An admin reaches everything, so a grant would not limit it.", "Choose a lower role.")
    if holder and holder.role == Role.VIEWER and given.write:
        in_browser = "Give these namespaces to read, or choose the role member."
        raise InvalidInput("A viewer cannot write.", "Use --read, or the role member.", browser_hint=in_browser)
    accounts.grant(context.database, holder.id if holder else accounts.EVERY_USER, given)


def _granted(context: RequestContext, holder: Account | None) -> Granted:
    """Return the holder's grants. Of someone else's, a caller sees only those on their own namespaces."""
    grants = accounts.grants_of(context.database, [holder.id if holder else accounts.EVERY_USER])
    if not (context.caller.is_admin or (holder and _controls(context.caller, holder))):
        own = accounts.personal_namespaces(context.caller.name)
        read, write = ([name for name in names if name in own] for names in (grants.read, grants.write))
        grants = Grants(read, write, [])
    return Granted(holder.name if holder else accounts.EVERYONE, *grants)


def _view(context: RequestContext, account: Account) -> AccountView:
    is_active = account.has_password or account.kind == AccountKind.TOKEN
    state = "expired" if account.has_expired else "active" if is_active else "invited"
    used_at = credentials.last_use(context.database, account.id)
    return AccountView(
        **asdict(_granted(context, account)),
        role=Role(account.role),
        state=state,
        created_at=timestamp(account.created_at),
        expires_at=timestamp(account.expires_at) if account.expires_at else None,
        used_at=timestamp(used_at) if used_at else None,
    )
