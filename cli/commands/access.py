"""The commands for tokens, users, grants, signing in and the audit log."""

from __future__ import annotations

import sys

from ...core.errors import InvalidInput
from ..command import CommandRun, UsageError, argument, command, flag, forward, integer
from ..output import Json, count, echo, labelled, styled, table, warn

_ROLES = ("viewer", "member", "maintainer", "admin")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_NAME = argument("name", metavar="NAME")
_HOLDER = argument("name", metavar="WHO", help="a user, a token, or `everyone` for every user")
_ROLE = argument("--role", choices=_ROLES, help="what the holder may do with the grants (default: member)")
_GRANTS = (
    argument("--read", action="append", metavar="NS", help="a namespace to read, or a pattern such as team/*"),
    argument("--write", action="append", metavar="NS", help="a namespace to read and write"),
    argument("--repo", dest="repos", action="append", metavar="NAME", help="a repository; * stands for all"),
)


@command(
    "token create",
    "Make a bearer token for an agent",
    _NAME,
    *_GRANTS,
    _ROLE,
    argument("--expires", metavar="TIME", help="such as 12h or 30d, or never (default: 90d)"),
)
def token_create(run: CommandRun) -> None:
    """The token is printed only once. It reaches only what you give it, and never more than you can."""
    expiry = _seconds(run.args.expires) if run.args.expires else None
    answer = run.call("token_create", expires_in=expiry, **run.fields("name", "read", "write", "repos", "role"))
    run.show(answer, lambda _: echo(answer["token"]))
    if _describe_grants(answer) == "nothing":
        warn(f"It reaches nothing yet. See `anchorline grant {answer['name']} --help`.")


@forward("token list", "List tokens and what they were given")
def token_list(answer: Json) -> None:
    rows = [
        (token["name"], token["role"], _expiry(token), _day(token["used_at"]), _describe_grants(token))
        for token in answer["tokens"]
    ]
    empty = "There are no tokens. `anchorline token create NAME` makes one."
    table(("Name", "Role", "Expires", "Last used", "Given"), rows, empty=empty)


@command(
    "token edit",
    "Change a token's role or expiry",
    _NAME,
    argument("--role", choices=_ROLES, help="what the holder may do with the grants"),
    argument("--expires", metavar="TIME", help="from now, such as 12h or 30d, or never"),
)
def token_edit(run: CommandRun) -> None:
    """The token itself stays the same. `grant` and `ungrant` change what it reaches."""
    expiry = _seconds(run.args.expires) if run.args.expires else None
    answer = run.call("token_edit", expires_in=expiry, **run.fields("name", "role"))
    run.show(answer, lambda _: echo(f"{answer['name']} has the role {answer['role']}. Expires: {_expiry(answer)}."))


@forward("token revoke", "End a token at once", _NAME)
def token_revoke(answer: Json) -> None:
    echo(f"Revoked {', '.join(answer['ended'])}.")


@command(
    "user invite",
    "Add a user, and print the code that they join with",
    _NAME,
    *_GRANTS,
    _ROLE,
    flag("--revive", "give a removed user their account and private notes back"),
)
def user_invite(run: CommandRun) -> None:
    """Inviting a user who exists resets their password."""
    answer = run.call("user_invite", **run.fields("name", "read", "write", "repos", "role", "revive"))
    run.show(answer, lambda _: echo(answer["code"]))
    warn(f"Within a week, {answer['name']} sets ANCHORLINE_URL and runs `anchorline join CODE`.")


@forward("user list", "List users, their roles and their grants")
def user_list(answer: Json) -> None:
    rows = [
        (user["name"], user["role"], user["state"], _day(user["used_at"], "signed out"), _describe_grants(user))
        for user in answer["users"]
    ]
    empty = "There are no users. `anchorline user invite NAME` adds one."
    table(("Name", "Role", "State", "Last seen", "Given"), rows, empty=empty)
    echo(f"Everyone has {_describe_grants(answer['everyone'])}; each user also writes to user/NAME.")


@forward("user role", "Change a user's role", _NAME, argument("role", choices=_ROLES))
def user_role(answer: Json) -> None:
    echo(f"The role of {answer['name']} is now {answer['role']}.")


@command("user remove", "Offboard a user: end their sign-in, grants and tokens", _NAME)
def user_remove(run: CommandRun) -> None:
    """The user's notes stay, under their name."""
    answer = run.call("user_remove", name=run.args.name)
    tokens = count(len(answer["ended"]) - 1, "token")
    run.show(answer, lambda _: echo(f"Removed {run.args.name}, and revoked {tokens}. Their notes stay."))


@forward("grant", "Open namespaces and repositories to a user or a token", _HOLDER, *_GRANTS)
def grant(answer: Json) -> None:
    """An admin grants anything. A user grants to their own tokens, and shares the namespaces under user/NAME."""
    _print_granted(answer)


@forward("ungrant", "Take grants away", _HOLDER, *_GRANTS)
def ungrant(answer: Json) -> None:
    _print_granted(answer)


@forward(
    "audit",
    "Show who wrote what, and who was refused",
    argument("--who", metavar="NAME", help="only this user or token, with the tokens that it made"),
    argument("--action", metavar="OPERATION", help="only this operation, such as note_add"),
    flag("--failed", "only refusals and failed writes"),
    argument("--before", type=int, metavar="ID", help="only entries older than this one"),
    integer("--limit", "how many (default: 50)"),
)
def audit_log(answer: Json) -> None:
    rows = []
    for entry in answer["entries"]:
        outcome = styled(entry["outcome"], "" if entry["outcome"] == "ok" else "red")
        about = "; ".join(f"{field} {value}" for field, value in entry["about"].items())
        time = entry["at"][:19].replace("T", " ")
        rows.append((entry["id"], time, entry["caller"], entry["address"] or "socket", entry["action"], outcome, about))
    table(("Id", "Time (UTC)", "Who", "From", "Action", "Outcome", "About"), rows, empty="No entries.")


@command("join", "Accept an invitation, and print your token", argument("code", metavar="CODE"))
def join(run: CommandRun) -> None:
    """You are asked to choose a password, which may also come from stdin."""
    _report_token(run, run.call("join", code=run.args.code, password=_new_password()))


@command("login", "Sign in with your password, and print your token", _NAME)
def login(run: CommandRun) -> None:
    """Use it as `export ANCHORLINE_TOKEN=$(anchorline login NAME)`. The password may come from stdin."""
    _report_token(run, run.call("sign_in", name=run.args.name, password=_password("Password: ")))


@forward("logout", "End all of your logins and browser sessions")
def sign_out(answer: Json) -> None:
    """The tokens that you made for agents stay."""
    echo(f"Signed {answer['name']} out everywhere.")


@command("password", "Change your password, and print your new token")
def password(run: CommandRun) -> None:
    """You are signed out everywhere else. On stdin, give the present password and then the new one."""
    present = _password("Present password: ")
    _report_token(run, run.call("change_password", password=present, new_password=_new_password()))


@forward("whoami", "Show who you are signed in as, and what you may reach")
def whoami(answer: Json) -> None:
    reaches = {"Reads": answer["read"], "Writes": answer["write"], "Repositories": answer["repos"]}
    rows = {"Name": answer["name"], "Role": answer["role"]}
    rows |= {label: ", ".join(names) or "none" for label, names in reaches.items()}
    labelled(rows.items())


def _seconds(written: str) -> int:
    """Return the seconds in a span such as `12h`, or 0 for `never`."""
    if written == "never":
        return 0
    number, unit = written[:-1], written[-1]
    if not (number.isdecimal() and len(number) < 6 and int(number) and unit in _UNIT_SECONDS):
        raise UsageError(f"{written!r} is not a length of time.", "Write it as 45m, 12h, 30d or never.")
    return int(number) * _UNIT_SECONDS[unit]


def _describe_grants(account: Json) -> str:
    """Describe in words what an account may read and write."""
    parts = [f"{kind} {', '.join(account[kind])}" for kind in ("read", "write", "repos") if account[kind]]
    return "everything" if account.get("role") == "admin" else "; ".join(parts) or "nothing"


def _print_granted(answer: Json) -> None:
    echo(f"Given to {answer['name']}: {_describe_grants(answer)}.")


def _day(time: str | None, otherwise: str = "never") -> str:
    return time[:10] if time else otherwise


def _expiry(token: Json) -> str:
    return styled("expired", "red") if token["state"] == "expired" else _day(token["expires_at"])


def _report_token(run: CommandRun, answer: Json) -> None:
    run.show(answer, lambda _: echo(answer["token"]))
    if sys.stdout.isatty():
        warn(f"Signed in as {answer['name']}. Set ANCHORLINE_TOKEN to this token.")


def _password(prompt: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    from getpass import getpass

    try:
        return getpass(prompt)
    except EOFError:
        raise InvalidInput("No password was given.") from None


def _new_password() -> str:
    chosen = _password("New password: ")
    if sys.stdin.isatty() and _password("Once more: ") != chosen:
        raise InvalidInput("The two passwords differ.")
    return chosen
