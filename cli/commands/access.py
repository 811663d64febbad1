"""`token`, `user`, `grant`, `ungrant` and `audit`."""

from __future__ import annotations

import sys

from ...core.errors import InvalidInput
from ..command import Run, argument, command
from ..lookup import UsageError
from ..output import Json, count, say, styled, table, warn

_ROLES = ("viewer", "member", "maintainer", "admin")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_NAME = argument("name", metavar="NAME")
_HOLDER = argument("name", metavar="WHO", help="a user, a token, or `everyone` for every user")
_ROLE = argument("--role", choices=_ROLES, help="what it may do with its grants (default: member)")
_GRANTS = (
    argument("--read", action="append", metavar="NS", help="a namespace to read; team/* stands for all that start so"),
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
def token_create(run: Run) -> None:
    """It prints the token, once. The token reaches only what you give it, and never more than you can."""
    expiry = _seconds(run.args.expires) if run.args.expires else None
    answer = run.call("token_create", **_granting(run), role=run.args.role, expires_in=expiry)
    run.show(answer, lambda _: say(answer["token"]))
    if _reach(answer) == "nothing":
        warn(f"It reaches nothing yet. See `anchorline grant {answer['name']} --help`.")


@command("token list", "List tokens and what they were given")
def token_list(run: Run) -> None:
    def render(answer: Json) -> None:
        if not answer["tokens"]:
            say("There are no tokens. `anchorline token create NAME` makes one.")
        rows = [(one["name"], one["role"], _expiry(one), _day(one["used_at"]), _reach(one)) for one in answer["tokens"]]
        table(("Name", "Role", "Expires", "Last used", "Given"), rows)

    run.show(run.call("token_list"), render)


@command("token revoke", "End a token at once", _NAME)
def token_revoke(run: Run) -> None:
    answer = run.call("token_revoke", name=run.args.name)
    run.show(answer, lambda _: say(f"Revoked {', '.join(answer['ended'])}."))


@command(
    "user invite",
    "Add a user, and print the code that they join with",
    _NAME,
    *_GRANTS,
    _ROLE,
    argument("--revive", action="store_true", help="give a removed user their account and private notes back"),
)
def user_invite(run: Run) -> None:
    """For a user who exists, it resets the password."""
    answer = run.call("user_invite", **_granting(run), role=run.args.role, revive=run.args.revive)
    run.show(answer, lambda _: say(answer["code"]))
    warn(f"Within a week, {answer['name']} sets ANCHORLINE_URL and runs `anchorline join CODE`.")


@command("user list", "List users, their roles and their grants")
def user_list(run: Run) -> None:
    def render(answer: Json) -> None:
        if not answer["users"]:
            say("There are no users. `anchorline user invite NAME` adds one.")
        rows = [
            (one["name"], one["role"], one["state"], _day(one["used_at"], "signed out"), _reach(one))
            for one in answer["users"]
        ]
        table(("Name", "Role", "State", "Last seen", "Given"), rows)
        say(f"Everyone has {_reach(answer['everyone'])}; each user also writes to user/NAME.")

    run.show(run.call("user_list"), render)


@command("user role", "Change a user's role", _NAME, argument("role", choices=_ROLES))
def user_role(run: Run) -> None:
    answer = run.call("user_role", name=run.args.name, role=run.args.role)
    run.show(answer, lambda _: say(f"The role of {answer['name']} is now {answer['role']}."))


@command("user remove", "Offboard a user: end their sign-in, grants and tokens", _NAME)
def user_remove(run: Run) -> None:
    """Their notes stay, under their name."""
    answer = run.call("user_remove", name=run.args.name)
    tokens = count(len(answer["ended"]) - 1, "token")
    run.show(answer, lambda _: say(f"Removed {run.args.name}, and revoked {tokens}. Their notes stay."))


@command("grant", "Open namespaces and repositories to a user or a token", _HOLDER, *_GRANTS)
def grant(run: Run) -> None:
    """An admin grants anything. A user grants to their own tokens, and shares the namespaces under user/NAME."""
    run.show(run.call("grant", **_granting(run)), _say_granted)


@command("ungrant", "Take grants away", _HOLDER, *_GRANTS)
def ungrant(run: Run) -> None:
    run.show(run.call("ungrant", **_granting(run)), _say_granted)


@command(
    "audit",
    "Show who wrote what, and who was refused",
    argument("--who", metavar="NAME", help="only this user or token, with the tokens that it made"),
    argument("--action", metavar="OPERATION", help="only this operation, such as note_add"),
    argument("--failed", action="store_true", help="only refusals and failed writes"),
    argument("--before", type=int, metavar="ID", help="only entries older than this one"),
    argument("--limit", type=int, metavar="N", help="how many (default: 50)"),
)
def audit(run: Run) -> None:
    def render(answer: Json) -> None:
        if not answer["entries"]:
            say("No entries.")
        table(("Id", "Time (UTC)", "Who", "From", "Action", "Outcome", "About"), map(_audit_row, answer["entries"]))

    fields = {name: getattr(run.args, name) for name in ("who", "action", "failed", "before", "limit")}
    run.show(run.call("audit_log", **fields), render)


def _granting(run: Run) -> Json:
    return {name: getattr(run.args, name) for name in ("name", "read", "write", "repos")}


def _seconds(written: str) -> int:
    if written == "never":
        return 0
    number, unit = written[:-1], written[-1]
    if not (number.isdecimal() and len(number) < 6 and int(number) and unit in _UNIT_SECONDS):
        raise UsageError(f"{written!r} is not a length of time.", "Write it as 45m, 12h, 30d or never.")
    return int(number) * _UNIT_SECONDS[unit]


def _reach(one: Json) -> str:
    parts = [f"{kind} {', '.join(one[kind])}" for kind in ("read", "write", "repos") if one[kind]]
    return "everything" if one.get("role") == "admin" else "; ".join(parts) or "nothing"


def _say_granted(answer: Json) -> None:
    say(f"Given to {answer['name']}: {_reach(answer)}.")


def _day(time: str | None, otherwise: str = "never") -> str:
    return time[:10] if time else otherwise


def _expiry(token: Json) -> str:
    return styled("expired", "red") if token["state"] == "expired" else _day(token["expires_at"])


def _audit_row(entry: Json) -> tuple[object, ...]:
    outcome = styled(entry["outcome"], "" if entry["outcome"] == "ok" else "red")
    about = "; ".join(f"{field} {value}" for field, value in entry["about"].items())
    time = entry["at"][:19].replace("T", " ")
    return entry["id"], time, entry["caller"], entry["address"] or "socket", entry["action"], outcome, about


@command("join", "Accept an invitation, and print your token", argument("code", metavar="CODE"))
def join(run: Run) -> None:
    """It asks you to choose a password, or reads one from stdin."""
    _show_token(run, run.call("join", code=run.args.code, password=_new_password()))


@command("login", "Sign in with your password, and print your token", argument("name", metavar="NAME"))
def login(run: Run) -> None:
    """Use it as `export ANCHORLINE_TOKEN=$(anchorline login NAME)`. The password may come from stdin."""
    _show_token(run, run.call("sign_in", name=run.args.name, password=_password("Password: ")))


@command("logout", "End all of your logins and browser sessions")
def logout(run: Run) -> None:
    """The tokens that you made for agents stay."""
    answer = run.call("sign_out")
    run.show(answer, lambda _: say(f"Signed {answer['name']} out everywhere."))


@command("password", "Change your password, and print your new token")
def password(run: Run) -> None:
    """It signs you out everywhere else. From stdin, it reads the present password and then the new one."""
    present = _password("Present password: ")
    _show_token(run, run.call("change_password", password=present, new_password=_new_password()))


@command("whoami", "Show who the server takes you for, and what you may reach")
def whoami(run: Run) -> None:
    def render(answer: Json) -> None:
        reaches = {"Reads": answer["read"], "Writes": answer["write"], "Repositories": answer["repos"]}
        rows = {"Name": answer["name"], "Role": answer["role"]}
        rows |= {label: ", ".join(names) or "none" for label, names in reaches.items()}
        table((), [(styled(label, "dim"), value) for label, value in rows.items()])

    run.show(run.call("whoami"), render)


def _show_token(run: Run, answer: Json) -> None:
    run.show(answer, lambda _: say(answer["token"]))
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
