"""Finding secrets in text: by their format, by their context, after their name, and in tables.

Searches for literals pick the spots to look at, and a pattern is compiled only when it has a spot to try.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from .patterns import ALNUM, ARGUMENTS, BASE64, BASE64_URL, CONTEXTS_BY_START, INFIXES, PREFIXES, Context
from .values import (
    HIDDEN,
    JUDGED_CHARS,
    KEYWORDS,
    Cue,
    Look,
    Secret,
    Syntax,
    Text,
    Value,
    compiled,
    cue_of,
    end_of,
    is_composed,
    is_filler,
    is_random,
    is_scrambled,
    is_secret,
    is_signature,
    look_of,
    occurrences,
    read_value,
)
from .words import FUNCTION_WORDS

MASK = re.compile(r"\[masked [\w-]+\]")

_SHORTEST_TEXT = 8
# Bounded, so that the time stays linear. Ordinary text needs one round to find, and one to find no more.
_ROUNDS = 6


def find_secrets(text: str) -> Iterator[Secret]:
    """Yield the start, end and kind of each secret, in order and without overlap.

    Masks already in the text are passed over, and the text with these secrets masked has none left.
    """
    if len(text) < _SHORTEST_TEXT:
        return
    hidden = MASK.sub(lambda mask: HIDDEN * len(mask[0]), text) if "[masked " in text else text
    secrets: list[Secret] = []
    # A mask changes what stands around the next value, so the search is repeated on the masked text.
    for _ in range(_ROUNDS):
        if not (further := _further_secrets(hidden, secrets)):
            break
        secrets = merged([*secrets, *further])
    yield from secrets


def _further_secrets(text: str, known: list[Secret]) -> list[Secret]:
    """Search `text` as it will be with `known` masked. Return the finds at their indexes in `text`."""
    pieces, mask_ends, shifts, end = [], [0], [0], 0
    for secret in known:
        mask = HIDDEN * len(f"[masked {secret.kind}]")
        pieces += [text[end : secret.start], mask]
        mask_ends.append(mask_ends[-1] + secret.start - end + len(mask))
        shifts.append(secret.end - mask_ends[-1])
        end = secret.end
    masked = Text("".join([*pieces, text[end:]]))
    further = []
    for search in (_by_format, _by_context, _after_names, _in_tables):
        for start, end, kind in search(masked):
            if masked.chars.find(HIDDEN, start, end) < 0:
                shift = shifts[bisect_right(mask_ends, start) - 1]
                further.append(Secret(start + shift, end + shift, kind))
    return further


def merged(secrets: list[Secret]) -> list[Secret]:
    """Join the secrets that overlap. The one that starts first, or else was found first, gives the kind."""
    joined: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, secret.end))
        else:
            joined.append(secret)
    return joined


# Secrets that their format gives away, wherever they stand

_SHORTEST_FORMAT = 15
_LONGEST_HEAD = 60

_JWT = (
    rf"eyJ{BASE64_URL}{{8,}}+={{0,2}}\."
    rf"(?:e[wy]{BASE64_URL}{{5,}}+={{0,2}}\.{BASE64_URL}{{8,}}"
    rf"|{BASE64_URL}*+\.{BASE64_URL}{{12,}}+\.{BASE64_URL}{{8,}}+\.{BASE64_URL}{{16,}})"
)
_KEY_LABEL = r"[A-Z0-9 ]{0,30}(?:PRIVATE KEY|SECRET KEY|OpenVPN Static key)[A-Z1 ]{0,10}-{4,5}"
_KEY_LINES = rf"(?:(?:[\s\"'+,>#*]|\\{{1,2}}[nr]){{0,80}}{BASE64}{{16,}})+"


def _by_format(text: Text) -> Iterator[Secret]:
    if len(text.chars) >= _SHORTEST_FORMAT:
        yield from _key_blocks(text)
        yield from _web_tokens(text)
        yield from _prefixed(text)
        yield from _infixed(text)


def _key_blocks(text: Text) -> Iterator[Secret]:
    """Yield each armoured private key, from its first line to its last, or to where it was cut off."""
    for start, literal in occurrences(text.chars, ("-----BEGIN ", "---- BEGIN ")):
        if not (header := compiled(_KEY_LABEL).match(text.chars, start + len(literal))):
            continue
        dashes = text.chars.find("----", header.end())
        footer = compiled(f"-{{4,5}} ?END {_KEY_LABEL}").match(text.chars, dashes) if dashes >= 0 else None
        body = text.chars[header.end() : dashes if dashes >= 0 else None]
        if "XXXXXXXX" in body[:100].upper():
            continue
        if footer and _holds_key(body):
            yield Secret(start, footer.end(), "private-key")
        elif lines := compiled(rf"(?:\s{{1,20}}[A-Z][\w-]{{1,20}}: .{{1,80}}){{0,4}}{_KEY_LINES}").match(body):
            yield Secret(start, header.end() + lines.end(), "private-key")


def _holds_key(body: str) -> bool:
    """Return whether encoded data stands between a key's first and last lines. Code and docs name both without it."""
    if any(is_random(run[0]) for run in compiled(f"{BASE64}{{12,}}").finditer(body)):
        return True
    return bool(compiled(f"{BASE64}{{16,}}").fullmatch("".join(map(str.strip, body.replace("\\n", "").split("\n")))))


def _web_tokens(text: Text) -> Iterator[Secret]:
    end = 0
    for start, _ in occurrences(text.chars, ("eyJ",)):
        if start >= end and text.starts_word(start):
            if token := compiled(_JWT).match(text.chars, start):
                yield Secret(start, token.end(), "jwt")
            word = token or compiled(f"{BASE64_URL}*").match(text.chars, start)
            end = word.end() if word else start


def _prefixed(text: Text) -> Iterator[Secret]:
    ends: dict[str, int] = {}
    for start, prefix in occurrences(text.chars, PREFIXES):
        kind, pattern = PREFIXES[prefix]
        if start < ends.get(prefix, 0) or not text.starts_word(start) or " " in text.after(start, _SHORTEST_FORMAT):
            continue
        if rest := compiled(pattern).match(text.chars, start + len(prefix)):
            ends[prefix] = rest.end()
            if not (is_filler(rest[rest.lastgroup or 0]) or _inside_base64(text, start)):
                yield Secret(rest.start("secret") if rest.lastgroup else start, rest.end(), kind)


def _inside_base64(text: Text, start: int) -> bool:
    """Return whether `start` follows a `+` or `/` within encoded data, where any short prefix turns up by chance."""
    before = text.before(start, 24)
    return before.endswith(("+", "/")) and bool(compiled(f"{BASE64}{{24}}").match(before)) and is_random(before)


def _infixed(text: Text) -> Iterator[Secret]:
    end = 0
    for index, infix in occurrences(text.chars, INFIXES):
        if index < end:
            continue
        head = compiled(f"{ALNUM}*").match(text.before(index, _LONGEST_HEAD)[::-1])
        start = max(index - 4, 0) if infix == "Q~" else index - (head.end() if head else 0)
        # The letters of an escape, `\n` or `%3D`, are no part of the word.
        start += {"\\": 1, "%": 2}.get(text.before(start, 1), 0) if infix != "Q~" else 0
        if text.starts_word(start) and (token := compiled(INFIXES[infix]).match(text.chars, start)):
            end = token.end()
            if is_random(token[0][-24:]):
                yield Secret(start, end, "service-token")


# Secrets that their context gives away: in URLs, HTTP headers, commands and credential files


_QUOTED = r"\"[^\"]*\"|'[^']*'"
_SCHEME = (
    r"(?i)(?:bearer|basic|token|api-?key|bot|key|ssws|digest|ntlm|negotiate|splunk|geniekey|sharedkey|oauth|dpop):? "
)
_AUTHORIZATION = r"(?:\\?[\"'`*]){0,2}\]?[ ]?(?:[:=,]|=>)?\**[ ]{0,8}(?:\\?[\"'`])?"
# Oracle's sample login, which the docs of many database tools use.
_DEMO_ACCOUNT = ("scott", "tiger")
_PGPASS = r":(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]{0,62}|\*):([A-Za-z_][\w.@-]{0,62}|\*):"
_HOST = r"(?:[A-Za-z0-9_][\w.-]*|\[[0-9a-fA-F:]+\]|[${<%(]|/)"


def _by_context(text: Text) -> Iterator[Secret]:
    if "@" in text.chars:
        yield from _in_urls(text)
        yield from _in_addresses(text)
    yield from _in_authorization(text)
    yield from _in_cookies(text)
    yield from _in_commands(text)
    if text.chars.count(":") >= 4:
        yield from _in_pgpass(text)


def _in_urls(text: Text) -> Iterator[Secret]:
    """Yield the password in `scheme://user:password@host`, or a token that stands for the user."""
    for index, literal in occurrences(text.chars, ("://", ":\\/\\/")):
        start = index + len(literal)
        url = compiled(r"(?:(?!://)[^\s\"'`<>]){0,1000}").match(text.chars, start)
        if not url or "@" not in url[0]:
            continue
        if account := compiled(r"([^:/?#\[]*+):").match(url[0]):
            password = _url_password(url[0][account.end() :])
            if account[1].startswith("$") and password.isdigit():
                continue  # A host's variable, and a port
            published = password.lower() == account[1].lower() or (account[1], password) == _DEMO_ACCOUNT
            if not published and (look_of(password[:JUDGED_CHARS]) or is_composed(password[:JUDGED_CHARS])):
                yield Secret(start + account.end(), start + account.end() + len(password), "url-password")
                continue
        token = compiled(r"([\w-]{20,}+)(?::[\w-]{0,20})?@").match(url[0])
        if token and look_of(token[1][:JUDGED_CHARS]) is Look.RANDOM:
            yield Secret(start, start + token.end(1), "url-password")


def _url_password(rest: str) -> str:
    """Return the password at the start of `rest`, which follows the first colon of a URL's authority."""
    if compiled(r"(?:\d{1,5}|\$\w+|\$?\{[^{}]*\}|port|PORT)?[/?,;)\]]").match(rest):
        # A port or a path, unless it is plainly generated: Base64 can start so too.
        encoded = compiled(r"[A-Za-z0-9+/=]+(?=@)").match(rest)
        return encoded[0] if encoded and is_random(encoded[0]) and not encoded[0].islower() else ""
    password, _, host = rest.partition("/")[0].partition("?")[0].rpartition("@")
    if password and ("." in host or ":" in host or host == "localhost"):
        return password
    # The password may hold a slash or a question mark, but `/@scope` and `?to=a@b` are past it.
    path = compiled(r"[?&]\w+=").split(rest, maxsplit=1)[0]
    longer, _, host = path.rpartition("@")
    return longer if longer and not longer.endswith("/") and compiled(f"{_HOST}|$").match(host) else password


def _in_addresses(text: Text) -> Iterator[Secret]:
    """Yield the password in `user:password@host` without a scheme, as in Go's database addresses."""
    for index, _ in occurrences(text.chars, ("@",)):
        before = text.before(index, 80)
        # Read backwards from the @: the password, a colon, the user.
        account = compiled(r"([^\s:@/\"'`]{4,}+):\w++(?:[\s\"'`=(]|$)").match(before[::-1]) if ":" in before else None
        if not account:
            continue
        value = Value(index - account.end(1), index, account[1][::-1], "")
        if text.chars.startswith(("@tcp(", "@unix("), index):
            found = is_secret(value, Cue.PASSWORD, Syntax.LITERAL)
        else:
            host = compiled(r"@(?!sha\d)[a-z0-9][\w-]{0,60}[.:/]\w").match(text.chars, index)
            found = bool(host) and "mailto:" not in before and look_of(value.chars) is Look.RANDOM
        if found:
            yield Secret(value.start, value.end, "url-password")


def _in_authorization(text: Text) -> Iterator[Secret]:
    done = 0
    for index, literal in occurrences(text.lower, ("authorization", "bearer", "basic ")):
        if index < done:
            continue
        start = index
        if literal == "authorization" and (header := compiled(_AUTHORIZATION).match(text.chars, index + len(literal))):
            start = header.end()
        scheme = compiled(_SCHEME).match(text.chars, start)
        value = compiled(rf"[\w.~+/=:|%-]{{8,{JUDGED_CHARS}}}").match(text.chars, scheme.end() if scheme else start)
        if not value:
            continue
        chars = value[0].rstrip(".:") if not value[0].endswith("...") else value[0]
        look = look_of(chars)
        if literal == "authorization" and scheme:
            found = look >= Look.MIXED and not compiled("[a-z_]+=[^=]").match(chars)
        else:
            padded = literal != "basic " or (len(chars) % 4 == 0 and not chars.islower())
            is_value = bool(scheme) or "=" not in chars.rstrip("=")
            found = look is Look.RANDOM and len(chars) >= 12 and padded and is_value
        if found:
            done = end_of(text, Value(value.start(), value.start() + len(chars), chars, ""))
            yield Secret(value.start(), done, "authorization")


def _in_cookies(text: Text) -> Iterator[Secret]:
    """Yield the generated values in a Cookie or Set-Cookie header."""
    done = 0
    for index, literal in occurrences(text.lower, ("cookie", " -b ")):
        header = compiled(r"[\"']?:? ?[\"']?").match(text.chars, index + len(literal))
        if index < done or not header:
            continue
        done = header.end()
        while cookie := compiled(r"([\w.-]{1,60}+)=([\w.~+/=:|%-]*+)(?:; ?)?").match(text.chars, done):
            done = cookie.end()
            if len(cookie[2]) >= 12 and is_random(cookie[2]) and look_of(cookie[2][:JUDGED_CHARS]):
                yield Secret(cookie.start(2), cookie.start(2) + len(cookie[2].rstrip(".")), "cookie")


def _in_commands(text: Text) -> Iterator[Secret]:
    found = [(index, start) for index, start in occurrences(text.lower, CONTEXTS_BY_START) if text.starts_word(index)]
    next_same: dict[str, int] = {}
    # From the end, so that each search can stop where that for the same word began.
    for index, start in reversed(found):
        limit, next_same[start] = next_same.get(start, len(text.chars)) + 100, index
        for context in CONTEXTS_BY_START[start]:
            if secret := _in_context(text, context, index + len(start), limit):
                yield secret


def _in_context(text: Text, context: Context, start: int, limit: int) -> Secret | None:
    if not (lead := compiled(context.lead).match(text.chars, start, limit)):
        return None
    if not (value := read_value(text, lead.end(), context.stops)):
        return None
    end = end_of(text, value, limit)
    if context.follows and not compiled(context.follows).match(text.after(end + len(value.quote), 150)):
        return None
    # In a sentence that names a program, a later flag may be another's.
    is_prose = ARGUMENTS in context.lead and not FUNCTION_WORDS.isdisjoint(compiled(_QUOTED).sub("", lead[0]).split())
    if is_secret(value, context.cue, Syntax.OPEN if is_prose else context.syntax, lead.groupdict().get("user") or ""):
        return Secret(value.start, end, context.cue.kind)
    return None


def _in_pgpass(text: Text) -> Iterator[Secret]:
    """Yield the password in `host:port:database:user:password`."""
    for line in compiled(_PGPASS).finditer(text.chars):
        host = compiled(r"(?:[\w.-]+|\*)(?:[\s\"'`]|$)").match(text.before(line.start())[::-1])
        value = read_value(text, line.end())
        if host and value and ":" not in value.chars and is_secret(value, Cue.PASSWORD, Syntax.LITERAL, line[1]):
            yield Secret(value.start, value.end, "password")


# Secrets that follow their name: in settings, code, flags, markup and sentences


class _Name(NamedTuple):
    chars: str
    cue: Cue
    before: str
    """The text that precedes it on its line."""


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
    """The forms that can stand between a name and its value, as patterns. Each is tried until one leads to a secret."""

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


def _after_names(text: Text) -> Iterator[Secret]:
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
        if value and is_secret(value, Cue.KEY, Syntax.LITERAL):
            return Secret(value.start, end_of(text, value), "credential")
        return None
    if not (cue := _cue(text, start, chars)):
        return None
    name = _Name(chars, cue, before)
    for link in _Link:
        if between := compiled(link.value).match(text.chars, end):
            wrapper = compiled(_WRAPPER).match(text.chars, between.end())
            value = read_value(text, (wrapper or between).end(), _stops(before))
            if value and _is_secret_after(text, name, link, between[0], value):
                return Secret(value.start, end_of(text, value), cue.kind)
    if chars.lower() == "passphrase":
        return _passphrase_after(text, end) or _secret_before(text, start)
    return _secret_before(text, start) if chars.lower() == "password" else None


def _cue(text: Text, start: int, name: str) -> Cue | None:
    """Return the cue of a name. "key" and "token" are read with the word before them, and "pass" with a user."""
    word = name.lower()
    if word == "pass" and compiled("user|login").search(text.lower, max(start - 60, 0), start):
        return Cue.PASSWORD
    if word in ("key", "token", "pass", "secret"):
        return cue_of(f"{_word_before(text.before(start))} {name}")
    return cue_of(name)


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
    if ends and value and is_secret(value, Cue.PASSWORD, Syntax.OPEN):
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
        return False  # A user and a password, which `_in_commands` tells apart.
    after = value.following(text)
    if name.cue is Cue.KEY and not _may_be_key(name, link, value):
        return False
    syntax = _syntax(text, name, link, between, value, after)
    if syntax is None:
        return False
    if syntax is Syntax.OPEN and compiled(_DESCRIBED).match(after) and not is_random(value.chars):
        return False
    cue = name.cue
    if cue is Cue.TOKEN and syntax is Syntax.LITERAL and name.chars.endswith("_TOKEN"):
        cue = Cue.DOUBTFUL_SECRET
    return is_secret(value, cue, syntax, name.chars) and not _repeats_user(text, value)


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
    """Return the syntax in which `value` stands, or None if it is not the name's value."""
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
        setter = name.cue is Cue.PASSWORD or _if_random(value) is not None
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
        stated = name.cue is Cue.PASSWORD and compiled(r"(?:\b(?:is|was)|(?:set|changed) to):? $").search(between)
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
    above = text.chars[max(value.start - 300, 0) : value.start].rpartition("\n")[0] + "\n"
    in_section = compiled(r"(?m)^\[[\w .:-]+\]\r?\n(?:[\w .-]+=.*\n)*\Z").search(above)
    return Syntax.LINE if in_section and not name.before else Syntax.OPEN


def _is_tight_literal(name: _Name, value: Value, after: str) -> bool:
    """Return whether `name=value` is an environment variable, a flag or a parameter, and not a keyword argument."""
    if is_scrambled(value.chars):
        return True
    if compiled(r"[\w.]*[(\[]|[a-z]+\.[A-Za-z_]").match(value.chars) or value.chars.startswith(("$", "@", ":")):
        return False
    is_argument = after.startswith((",", ")"))
    if compiled(r"(?:^| )\w+=\S+ $").search(name.before) and not is_argument and ", " not in name.before:
        return True  # One of a row of settings, as in libpq's connection strings.
    if name.chars.startswith("-") or name.before.endswith(("?", "&", "&amp;")):
        return True
    if name.chars.isupper() and not name.before.endswith("("):
        return True
    if is_argument or name.before.rstrip().endswith(("(", ",")) or name.chars.startswith(("self.", "this.")):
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
    if value.quote in ("'", '"') and name.cue is Cue.PASSWORD:
        stated = name.chars.isupper() or name.before.lower().endswith(("with ", "and ", "encrypted ", "#define "))
        stated = stated or not (name.before + after).strip()
        return Syntax.QUOTED if stated else Syntax.OPEN
    if name.cue is Cue.PASSWORD and name.chars.lower() in ("password", "passphrase", "pw", "pwd"):
        return Syntax.OPEN if compiled(r".*[A-Za-z]{3}.*[\d!@#].*").fullmatch(value.chars) else _if_random(value)
    return _if_random(value) if len(value.chars) >= 12 else None


def _if_random(value: Value) -> Syntax | None:
    return Syntax.OPEN if look_of(value.chars) is Look.RANDOM else None


# Secrets in tables: beside a cell that names one, or in a column that does


class _Cell(NamedTuple):
    start: int
    chars: str


class _Header(NamedTuple):
    separator: str
    cues: list[Cue | None]
    value_columns: list[int]
    ruled: bool = False
    """Whether a line of dashes follows it, so that it is surely a header."""


_SEPARATORS = "|\t,;"
_CSV_SEPARATORS = ",;"
_RULER = r"[\s|:+=-]+"
_LONGEST_CELL_NAME = 50


def _in_tables(text: Text) -> Iterator[Secret]:
    if not any(sign in text.chars for sign in _SEPARATORS) or not any(word in text.lower for word in KEYWORDS):
        return
    header, start = None, 0
    for line in text.chars.split("\n"):
        separator = next((sign for sign in _SEPARATORS if sign in line.strip()), "")
        if not separator or (header and header.separator != separator):
            header = header if line.startswith("+-") else None
        if separator == "|" and compiled(_RULER).fullmatch(line):
            header = header and header._replace(ruled=True)
        elif separator and (header or _may_start_table(line, separator)):
            cells = _cells(line, start, separator)
            cues = [_cue_of_cell(cell.chars) for cell in cells]
            if separator not in _CSV_SEPARATORS:
                yield from _beside_names(text, cells, cues, header)
            if header and len(cells) == len(header.cues):
                yield from _under_names(text, cells, header)
            elif separator in _CSV_SEPARATORS and header:
                header = None
            else:
                values = [column for column, cell in enumerate(cells) if cell.chars.lower() in ("value", "default")]
                header = _Header(separator, cues, values)
        start += len(line) + 1


def _may_start_table(line: str, separator: str) -> bool:
    if separator in _CSV_SEPARATORS:
        return f"{separator} " not in line and bool(compiled(r"[\w\" -]++(?:[,;][\w\" -]++)+\r?").fullmatch(line))
    return "||" not in line.strip("|") or line.startswith("||")


def _cells(line: str, start: int, separator: str) -> list[_Cell]:
    """Split a row into cells, without their padding and emphasis."""
    cells = []
    for padded in line.replace("\\|", "\\_").replace("||", " |").split(separator):
        chars = padded.strip()
        chars = chars[2:-2] if chars.startswith("**") and chars.endswith("**") else chars
        cells.append(_Cell(start + padded.find(chars), chars))
        start += len(padded) + 1
    return cells


def _cue_of_cell(cell: str) -> Cue | None:
    if len(cell) > _LONGEST_CELL_NAME or not any(word in cell.lower() for word in KEYWORDS):
        return None
    cell = cell.rpartition("/")[2].strip()  # User / Password
    name = compiled(r"[`\"]?([\w.-]++(?: [\w.-]++){0,3})[`\"]?(?: \([^()]*\))?:?").fullmatch(cell)
    cue = cue_of(name[1]) if name else None
    return None if cue is Cue.KEY and cell.lower() == "key" else cue


def _beside_names(text: Text, cells: list[_Cell], cues: list[Cue | None], header: _Header | None) -> Iterator[Secret]:
    """Yield the secret in the cell after a name, or in the row's "Value" column."""
    named = [(column, cue) for column, cue in enumerate(cues[:-1]) if cue]
    for column, cue in named:
        yield from _in_cell(text, cells[column + 1], cue, Syntax.OPEN)
    if named and header and len(cells) == len(header.cues):
        for column in header.value_columns:
            yield from _in_cell(text, cells[column], named[0][1], Syntax.LINE)


def _under_names(text: Text, cells: list[_Cell], header: _Header) -> Iterator[Secret]:
    for cell, cue in zip(cells, header.cues, strict=True):
        if cue and (user := compiled(r"[\w.@-]+ / ").match(cell.chars)):
            yield from _in_cell(text, _Cell(cell.start + user.end(), cell.chars[user.end() :]), cue, Syntax.OPEN)
        elif cue:
            yield from _in_cell(text, cell, cue, Syntax.LINE if header.ruled else Syntax.OPEN)


def _in_cell(text: Text, cell: _Cell, cue: Cue, syntax: Syntax) -> Iterator[Secret]:
    stops = "".join(sign for sign in _CSV_SEPARATORS if sign not in cell.chars)
    if not (cell.chars and (value := read_value(text, cell.start, stops))):
        return
    if value.end > cell.start + len(cell.chars):
        value = value._replace(end=cell.start + len(cell.chars), chars=cell.chars[value.start - cell.start :])
    # A plain word counts only alone in its cell, and in lower case: "Rotated monthly" is a remark.
    alone = len(cell.chars) <= len(value.chars) + 2 and value.chars.islower() and not value.chars.endswith(("ed", "ly"))
    if is_secret(value, cue, syntax if alone else Syntax.OPEN):
        yield Secret(value.start, end_of(text, value, cell.start + len(cell.chars)), cue.kind)
