"""Secrets that follow their name: in settings, code, flags, markup and sentences."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from .names import KEYWORDS, Role, Syntax, is_secret, is_signature, role_of
from .text import Secret, Text, compiled, occurrences
from .values import Look, Value, end_of, is_random, is_scrambled, look_of, read_value
from .words import FUNCTION_WORDS


class _Name(NamedTuple):
    chars: str
    role: Role
    before: str
    """What precedes it on its line."""


_LONGEST_NAME = 80
_GAP = r"[ \t]{0,40}+"
_TAGS = r"(?:</?(?:b|i|em|strong|code|tt|span|td|th|dt|dd|string|value|kbd)(?: [^<>\n]{0,80})?>\s{0,40}+){0,4}"
_CLOSING = r"(?:\\?[\"'`”]|&quot;|\*{1,2}|_{1,2})?\]?\*{0,2}"
_TYPE = r"(?:\[\d{0,4}\]|[?!]?:[ ]?[&\w][\w.<>\[\]|?&' ]{0,40}?|[ ](?:string|String|As String|TEXT))"
_OWNER = (
    r"(?: \([^()\n]{1,40}\)| \d(?=:)|, (?:which|as of|since) [^,\n]{1,60},"
    r"| (?:for|of|on|to|in|at|from|we|I|you|FOR)(?: [^\s,;:=]{1,40}+(?<![.!?])){1,9}?)?"
)
_CHANGED = "(?:set|changed|reset|rotated|updated|defaults)"
_IS = (
    r"(?: (?:is|was|are|has|will be|should be|must be|remains|becomes|ist|est|es)|['’]s)"
    rf"(?: (?:now|still|currently|just|always|simply|actually|also|been))?(?: {_CHANGED} to)?:?"
)
_NEXT_LINE = r"[ \t]{0,8}\r?\n\s{0,80}+"


class _Link(Enum):
    """What can stand between a name and its value, with its pattern. Each is tried, until one leads to a secret."""

    ASSIGNMENT = (
        rf"{_CLOSING}{_TAGS}{_GAP}(?:(?::{{0,2}}|\?)=(?![=~])>?|:(?![:=])(?:-(?=\w))?|：|%3D)"
        rf"(?:[*_]{{1,2}}(?=\s))?{_GAP}{_TAGS}"
    )
    DECLARATION = rf"{_TYPE}{_GAP}=(?![=>]){_GAP}"
    # The name and the value are two fields, arguments or elements.
    PAIR = (
        rf"(?:\\?[\"'])?(?:\s{{1,80}}+|,\s{{0,80}}+)"
        rf"(?:[\"']?(?i:value|default)[\"']?{_GAP}[:=]{_GAP}|(?:--value|--body|-b)[ =])"
        rf"|[\"'],{_GAP}(?=[\"'])"
        r"|</(?:key|name)>\s{0,80}+<(?:string|value)>"
        rf"|[\"'] ?\{{\s{{0,80}}+default{_GAP}={_GAP}"
    )
    ELEMENT = r"[\"']?(?: [\w:-]{1,30}=\"[^\"\n]{0,80}\"){0,3}>\s{0,80}+(?:<!\[CDATA\[)?"
    # What a setting falls back on, and R's arrow.
    OPERATOR = r"(?:[\"'][\])])? (?:\|\|=?|\?\?=?|\?:|or|<-) (?=[\"'])"
    CALL = r"\((?=[\"'])"
    COMPARISON = r" ?(?:[=!]==? ?|\.equals\()(?=[\"'])"
    SPACE = r"[ \t]{1,40}+(?![-=:])"
    SENTENCE = (
        rf"{_CLOSING}{_OWNER}(?:{_IS}| (?:{_CHANGED} )?to| ?(?::|=|->|→|[-–—](?= ))| ?[是为はが]:?)"
        r"(?:(?<=[:=→是为はが])|(?=\s))\s{0,8}+"
    )
    HTML_CELL = rf"{_CLOSING}:?\s{{0,40}}+(?:</\w{{1,6}}>\s{{0,80}}+){{1,2}}{_TAGS}"
    HEADING = r"(?:\*\*)? ?\r?\n\s{0,8}+(?:```\w{0,10}\r?\n)?"
    NEXT_LINE = rf"{_CLOSING} ?[:=](?:\*\*)?(?: [|>][-+]?| [(\\])?{_NEXT_LINE}(?:```\w{{0,10}}{_NEXT_LINE})?"


# What can stand around a literal: emphasis, brackets, a string prefix, or a call such as `SecretStr(`.
_WRAPPER = (
    r"\*\*(?=\w)|\((?=\w{8,80}\))"
    r"|(?:[bru@LN\[]|\[\]byte\(|(?:new )?(?:Secret(?:Str|String)?|Some|String(?:::from)?)\()(?=[\"'])"
)
# A word that shows the one before it to be a description: "the password is bcrypt2a hashed".
_DESCRIBED = r" (?:hash\w*|salted|encoded|encrypted|signed|based|format\w*|characters|digits|bytes|long)\b"
_LINE_START = r"[\s>#*/-]{0,80}+(?:export |set |ENV |ARG )?[\"'`]?"


def find(text: Text) -> Iterator[Secret]:
    done = 0
    for index, _ in occurrences(text.lower, KEYWORDS):
        if index < done:
            continue
        start, done = _name_around(text, index)
        if done - start <= _LONGEST_NAME and (secret := _secret_after(text, start, done)):
            done = max(done, secret.end)
            yield secret


def _name_around(text: Text, index: int) -> tuple[int, int]:
    """Return the span of the name that holds `index`. It takes in dotted parts before, but not after."""
    left = compiled(r"[\w.-]*").match(text.before(index, _LONGEST_NAME)[::-1])
    right = compiled(r"(?:[A-Za-z0-9_]|-(?=\w))+|[^\W\d_A-Za-z]{1,6}?(?<=[ь码碼ド호])|.").match(text.chars, index)
    start = index - (left.end() if left else 0)
    if text.chars[max(start - 1, 0) : start + 1] in ("\\n", "\\t"):
        start += 1
    return start, right.end() if right else index + 1


def _secret_after(text: Text, start: int, end: int) -> Secret | None:
    chars, before = text.chars[start:end], text.before(start)
    if before.endswith(("?", "&", "&amp;", ";")) and is_signature(chars) and text.chars.startswith("=", end):
        value = read_value(text, end + 1, "&#")
        if value and is_secret(value, Role.KEY, Syntax.LITERAL):
            return Secret(value.start, end_of(text, value), "credential")
        return None
    if not (role := _role(text, start, chars)):
        return None
    name = _Name(chars, role, before)
    for link in _Link:
        if between := compiled(link.value).match(text.chars, end):
            wrapper = compiled(_WRAPPER).match(text.chars, between.end())
            value = read_value(text, (wrapper or between).end(), _stops(before))
            if value and _is_secret_after(text, name, link, between[0], value):
                return Secret(value.start, end_of(text, value), role.kind)
    if chars.lower() == "passphrase":
        return _passphrase_after(text, end) or _secret_before(text, start)
    return _secret_before(text, start) if chars.lower() == "password" else None


def _role(text: Text, start: int, name: str) -> Role | None:
    """Return the role of a name. "key" and "token" are read with the word before them, and "pass" with a user."""
    word = name.lower()
    if word == "pass" and compiled("user|login").search(text.lower, max(start - 60, 0), start):
        return Role.PASSWORD
    if word in ("key", "token", "pass", "secret"):
        return role_of(f"{_word_before(text.before(start))} {name}")
    return role_of(name)


def _word_before(before: str) -> str:
    """Return the word that qualifies a name in prose, if there is one."""
    word = before[:-1].rpartition(" ")[2].lstrip("*_`\"'(") if before.endswith(" ") else ""
    return word if word.isalpha() and word.lower() not in FUNCTION_WORDS else ""


def _secret_before(text: Text, start: int) -> Secret | None:
    """Return the value in "VALUE is the admin password", where the name begins at `start`."""
    before = text.before(start)
    if " is " not in before or not (link := compiled(r" is (?:the|my|our|its) (?:\w+ ){0,2}$").search(before)):
        return None
    word = before[: link.start()].rpartition(" ")[2]
    value = read_value(text, start - len(before) + link.start() - len(word))
    # In "... is the password hasher" the name only qualifies another word.
    ends = compiled(r"\w+(?:\s*$|[.,;)]| (?:for|of|to|on)\b)").match(text.after(start))
    if ends and value and is_secret(value, Role.PASSWORD, Syntax.OPEN):
        return Secret(value.start, value.end, "password")
    return None


def _passphrase_after(text: Text, end: int) -> Secret | None:
    """Return the bare words that fill the line after "passphrase:"."""
    words = compiled(r"\**:\** ([a-z]{2,12}(?<!ed)(?: [a-z]{2,12}){3,11})\.?\r?(?:\n|$)").match(text.chars, end)
    return Secret(*words.span(1), "password") if words and look_of(words[1]) else None


def _stops(before: str) -> str:
    """Return the signs that end a bare value in a query or a connection string."""
    if before.endswith(("?", "&", "&amp;")):
        return "&#)"
    if before.endswith("${"):
        return "}"
    return ";" if before.rstrip().endswith(";") else ""


def _is_secret_after(text: Text, name: _Name, link: _Link, between: str, value: Value) -> bool:
    if len(value.chars) < 4:
        return False
    if name.chars.lower() in ("creds", "credentials") and compiled("[a-z]{2,}[/:]").match(value.chars):
        return False  # A user and a password, which `places` tells apart.
    after = value.following(text)
    if name.role is Role.KEY and not _may_be_key(name, link, value):
        return False
    syntax = _syntax(text, name, link, between, value, after)
    if syntax is None:
        return False
    if syntax is Syntax.OPEN and compiled(_DESCRIBED).match(after) and not is_random(value.chars):
        return False
    role = name.role
    if role is Role.TOKEN and syntax is Syntax.LITERAL and name.chars.endswith("_TOKEN"):
        role = Role.DOUBTFUL_SECRET
    return is_secret(value, role, syntax, name.chars) and not _repeats_user(text, value)


def _repeats_user(text: Text, value: Value) -> bool:
    """Return whether a password is the user's name given just before it, which masking would not hide."""
    users = compiled(r"(?i)user(?:_?name)?\W{1,5}([a-z]+)\b").findall(text.chars, max(value.start - 80, 0), value.start)
    return value.chars in users


def _may_be_key(name: _Name, link: _Link, value: Value) -> bool:
    """Return whether a value could be a secret key, where its name might as well be a dictionary's key."""
    loose = (_Link.CALL, _Link.COMPARISON, _Link.SPACE, _Link.HEADING, _Link.NEXT_LINE)
    if link in loose and not name.chars.startswith("--"):
        return False
    if link is _Link.PAIR and not name.chars.isupper():
        return False
    if value.chars.count("-") == 4 and len(value.chars) == 36 and not name.chars.isupper():
        return False  # A UUID
    if name.chars.lower() in ("key", "auth") and not (name.before.endswith(("?", "&")) or _word_before(name.before)):
        return not compiled(r"[0-9a-fA-F-]+").fullmatch(value.chars) and len(value.chars) >= 20
    return True


def _syntax(text: Text, name: _Name, link: _Link, between: str, value: Value, after: str) -> Syntax | None:
    """Return how sure the place of `value` is, or None if it is not the name's value."""
    quoted = value.quote not in ("", "`")
    if link in (_Link.ASSIGNMENT, _Link.DECLARATION):
        if quoted:
            # In `ok ? "password" : "text"` the colon assigns nothing.
            return None if name.before.rstrip("\"' ").endswith("?") and ":" in between else Syntax.QUOTED
        return _syntax_of_bare(text, name, between, value, after) if link is _Link.ASSIGNMENT else Syntax.OPEN
    if link is _Link.PAIR:
        if between.rstrip(" \t")[1:] == ",":
            called = compiled(r"(?i)(?:define|set|put|add|get|fetch|env)\w*\( ?[\"']$").search(name.before[-40:])
            return Syntax.QUOTED if called and after.startswith(")") else _if_random(value)
        return Syntax.QUOTED if quoted or between.endswith(">") else Syntax.LINE
    if link is _Link.ELEMENT:
        closed = after.lstrip().startswith(("</", "]]>")) or not after.strip()
        if compiled(r"<(?:\w+:)?$").search(name.before) and closed:
            return Syntax.QUOTED if after.startswith(("</", "]]>")) and name.chars in after else Syntax.OPEN
        return Syntax.QUOTED if closed and name.before.endswith(('name="', 'key="')) else None
    if link is _Link.CALL:
        setter = name.role is Role.PASSWORD or _if_random(value) is not None
        return Syntax.OPEN if setter and after.startswith(")") else None
    if link in (_Link.COMPARISON, _Link.OPERATOR):
        return Syntax.LINE
    if link is _Link.SPACE:
        return _syntax_after_space(name, value, after)
    if link is _Link.SENTENCE:
        # A password is also sent or moved to things.
        changed = compiled(r"(?i)\b(?:set|reset|chang|rotat|updat|default)").search(name.before + between)
        if between.endswith(" to ") and not changed:
            return _if_random(value)
        stated = name.role is Role.PASSWORD and compiled(r"(?:\b(?:is|was)|(?:set|changed) to):? $").search(between)
        return Syntax.LINE if stated and value.quote and value.chars.islower() else Syntax.OPEN
    if link is _Link.HEADING and not name.before.startswith(("#", "**")):
        return None
    if link in (_Link.HEADING, _Link.NEXT_LINE):
        return Syntax.OPEN if not after.strip(" \r,;)") and not text.chars.startswith(":", value.end) else None
    return Syntax.OPEN


def _syntax_of_bare(text: Text, name: _Name, between: str, value: Value, after: str) -> Syntax:
    """Tell a setting, whose bare value is a literal, from code and prose."""
    if value.quote:
        return Syntax.LINE if not after.strip(" .\r") else Syntax.OPEN
    if between == "=":
        return Syntax.LITERAL if _is_tight_literal(name, value, after) else Syntax.OPEN
    if not compiled(r"\s*(?:$|#|\\n|[\"'`]\s*$)").match(after):
        return Syntax.OPEN
    if ":" in between and "=" not in between:
        if name.chars.isupper() and "_" in name.chars and look_of(value.chars, may_be_code=True):
            return Syntax.LITERAL if value.chars[1:].islower() else Syntax.OPEN
        # A capital starts a type, or a description.
        alone = compiled(_LINE_START).fullmatch(name.before) or between.endswith("* ")
        return Syntax.LINE if alone and not value.chars[0].isupper() else Syntax.OPEN
    in_section = compiled(r"(?m)^\[[\w .:-]+\]\r?\n(?:[\w .-]+=.*\n)*\Z").search(
        text.chars[max(value.start - 300, 0) : value.start].rpartition("\n")[0] + "\n"
    )
    return Syntax.LINE if in_section and not name.before else Syntax.OPEN


def _is_tight_literal(name: _Name, value: Value, after: str) -> bool:
    """Return whether `name=value` is an environment variable, a flag or a parameter, and not a keyword argument."""
    if is_scrambled(value.chars):
        return True
    if compiled(r"[\w.]*[(\[]|[a-z]+\.[A-Za-z_]").match(value.chars) or value.chars.startswith(("$", "@", ":")):
        return False
    if (
        compiled(r"(?:^| )\w+=\S+ $").search(name.before)
        and not after.startswith((",", ")"))
        and ", " not in name.before
    ):
        return True  # One of a row of settings, as in libpq's connection strings.
    if name.chars.startswith("-") or name.before.endswith(("?", "&", "&amp;")):
        return True
    if name.chars.isupper() and not name.before.endswith("("):
        return True
    if (
        after.startswith((",", ")"))
        or name.before.rstrip().endswith(("(", ","))
        or name.chars.startswith(("self.", "this."))
    ):
        return False
    return bool(compiled(r"[^\W_A-Z]+|.*[^A-Za-z_].*").fullmatch(value.chars)) and "_" not in value.chars


def _syntax_after_space(name: _Name, value: Value, after: str) -> Syntax | None:
    """Judge `--password VALUE`, `ENV NAME VALUE`, `PASSWORD 'value'`, and "with password VALUE"."""
    if name.chars.startswith("-"):
        if value.quote in ("'", '"'):
            return Syntax.QUOTED
        in_command = compiled(r"\s*(?:$|-|\\|`|[|&;])").match(after) and name.before.strip(" `*-")
        return Syntax.LINE if in_command and not value.chars.isupper() else Syntax.OPEN
    if name.before.endswith(("ENV ", "setx ", "setenv ")) or name.chars.lower() in ("requirepass", "masterauth"):
        return Syntax.LINE if not after.strip() else Syntax.OPEN
    if value.quote in ("'", '"') and name.role is Role.PASSWORD:
        stated = name.chars.isupper() or name.before.lower().endswith(("with ", "and ", "encrypted ", "#define "))
        stated = stated or not (name.before + after).strip()
        return Syntax.QUOTED if stated else Syntax.OPEN
    if name.role is Role.PASSWORD and name.chars.lower() in ("password", "passphrase", "pw", "pwd"):
        return Syntax.OPEN if compiled(r".*[A-Za-z]{3}.*[\d!@#].*").fullmatch(value.chars) else _if_random(value)
    return _if_random(value) if len(value.chars) >= 12 else None


def _if_random(value: Value) -> Syntax | None:
    return Syntax.OPEN if look_of(value.chars) is Look.RANDOM else None
