"""Reading a value out of a text, and judging by its look, its name and its syntax whether it is a secret."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from enum import Enum, IntEnum, auto
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from .words import (
    COMMON_PAIRS,
    CREDENTIAL_WORDS,
    FUNCTION_WORDS,
    ORDINARY_WORDS,
    PASSWORD_WORDS,
    PLACEHOLDER_WORDS,
    split_words,
)

HIDDEN = "\ud800"
"""The stand-in for each character of a mask. No stored text has a lone surrogate."""


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Text:
    """A text under search, with a lower-case copy that has the same indexes."""

    def __init__(self, chars: str) -> None:
        self.chars = chars
        # İ is the one letter whose lower case is longer, which would shift the indexes.
        self.lower = chars.replace("İ", "I").lower()

    def before(self, index: int, length: int = 100) -> str:
        """Return up to `length` characters before `index`, on the same line."""
        return self.chars[max(index - length, 0) : index].rpartition("\n")[2]

    def after(self, index: int, length: int = 100) -> str:
        """Return up to `length` characters from `index` on, on the same line."""
        return self.chars[index : index + length].partition("\n")[0]

    def starts_word(self, index: int) -> bool:
        """Return whether no ASCII letter or digit precedes `index`, except in an escape such as `\\n` or `%3D`."""
        before = self.chars[max(index - 3, 0) : index]
        if not (before[-1:].isalnum() and before[-1].isascii()):
            return True
        return before.endswith(("\\n", "\\r", "\\t")) or before[:2] in ("%2", "%3")


def occurrences(chars: str, literals: Iterable[str]) -> list[tuple[int, str]]:
    """Return the index of every occurrence of the literals, each with its literal, in order."""
    return sorted((index, literal) for literal in literals if literal in chars for index in _indexes(chars, literal))


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _indexes(chars: str, literal: str) -> Iterator[int]:
    index = chars.find(literal)
    while index >= 0:
        yield index
        index = chars.find(literal, index + len(literal))


# The look of a value


class Look(IntEnum):
    """The degree to which a value looks like a secret. The surer its context, the less is required."""

    NONE = 0
    """A placeholder, a reference, code, a path, a quantity or an ordinary word."""
    LABEL = 1
    """Words that include a secret's name: `db-password`."""
    NAME = 2
    """Several words: `open sesame`, `blue_falcon`."""
    WORD = 3
    """One word or number: `swordfish`."""
    MIXED = 4
    """Letters with digits or signs: `hunter2`."""
    RANDOM = 5
    """Generated: `Zq7rT4mW`."""


class Value(NamedTuple):
    start: int
    end: int
    chars: str
    quote: str
    """The quotation mark around it, if any."""
    stops: str = ""
    """The signs that end it where it stands."""

    @property
    def is_cut(self) -> bool:
        """Whether it goes on past what was read."""
        return len(self.chars) >= JUDGED_CHARS

    def following(self, text: Text) -> str:
        """Return the start of what follows on the line, or nothing if the value's end was not read."""
        return "" if self.is_cut else text.after(self.end + len(self.quote))


JUDGED_CHARS = 200
"""The length of the start by which a value is judged, which bounds the work at each spot."""

_VOCABULARY = ORDINARY_WORDS | PASSWORD_WORDS | CREDENTIAL_WORDS
_PLACEHOLDER_STARTS = ("your", "xxx", "fake", "dummy")
_KEY_SIZES = ("128", "256", "384", "512", "1024", "2048", "4096")
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "「": "」"}
# A separator ends a bare value only where the next setting or word begins: passwords hold such signs too.
_BARE = (
    rf"(?:[^\s\"'`<\\,;&|”’\u3000-\u9fff\uff01-\uff20{HIDDEN}]"
    r"|[,;&|](?![,;&|]{0,3}\s|[A-Za-z_][\w .-]{1,30}=|[A-Za-z_]{2,30}:)|\\(?![nrt\s\"'])|<(?![/!]|\w{1,9} ?/?>))"
)
# A value that holds one of these is filled in later, or was shortened by its writer.
_TEMPLATE = (
    r"^\$[{(]|[$#%]\{\w+[}.:\[ ]|\$\([\w.]+[) ]|\{[{%]|<%|%\(\w+\)[sdr]|\\\(\w"
    r"|\{[\w.:\[\]!-]*\}|<[A-Za-z][\w .|/:-]*>|\]\([#h.]"
    r"|\.\.\.|…|\*\*\*|•••|(?i:xxxx)|^xxx"
    r"|^(?:<[\w<.|-]*$|<\||\[[\w .-]*\]?$|\(\(|%\w+%$|%[sdvqr](?:$|[%:/ ])|@\w+@$|__\w+__$)"
    r"|^\$(?:[A-Z]+\d?(?:$|[/:$_])|\d$|env:)"
)
_NOT_A_SECRET = "|".join(
    (
        # References to where a secret is kept
        r"[a-z][a-z0-9+.-]*://.*|(?:arn|urn|env|file|vault|classpath|secretsmanager|ssm|sha\d+):.*",
        # Hashes, and encrypted values
        r"\{\w+\}.*|\$\d\w?\$.*|\$?(?i:pbkdf2|bcrypt|argon2|scrypt|scram)\w*[-$:].*|ENC[\[(].*",
        # Versions, dates and ranges
        r"v?\d+(?:\.[\dx]+)+(?:[-+][\w.]+)?|\d{4}-\d\d(?:-\d\d)?(?:T[\d:.Z+-]+)?|\d+(?:[:/-]\d+)+",
        # Quantities
        r"\d{1,3}(?:,\d{3})+|0x[0-9a-fA-F]{1,8}",
        r"[<>~+-]?\d[\d_,.]{0,8}(?i:[+%hdkm]|[nmu]?s|(?:sec|min|hr|day|bit|byte|char)s?|[kmg]i?b|px|th)",
        # Addresses, hosts and files
        r"[\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,6}|[\w.-]+\.(?:com|org|net|io|local|internal)(?::\d+)?",
        r"[\w./\\-]+\.(?:pem|key|crt|cer|pub|p8|p12|pfx|jks|gpg|enc|json|ya?ml|toml|txt|env|ini|conf|cfg|xml)",
        r"[\w./\\-]+\.(?:html?|md|py|sh|[jt]sx?)",
        # Validation rules, a class in a namespace, a key's first line, escaped bytes, an emphasised word
        r"[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[\w,]+)?)+|\\?(?:[A-Z][A-Za-z]+\\)+\w+|-----.*|(?:\\[a-z]|\\x\w\w){2}.*",
        r"[*_#][a-z-]+[*_]?",
        # Flags, JSON and regular expressions
        r"--?[a-z][a-z-]*(?:=.*)?|[{\[]\\?\".*|\^.*\$|.*(?:\\[dswSW][+*{]|\[\^|\[a-z|a-zA-Z|0-9\]|\.[*+]\)).*",
    )
)
_PATH = r"(?:[~.]{0,2}/|[A-Za-z]:\\)[\w./\\*@ -]*|[\w.-]+(?:/[\w.-]+)+/?(?:#\w+)?"
_VARIABLE = r"\$[A-Za-z_][\w.:/-]*|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
_CODE = (
    r"[-&*!@$:#~+(\[{]*[A-Za-z_]\w*(?:(?:[?!]?\.|::|->|#(?=[a-z]{3}))[\w$]+)*!?(?:[(\[{<].*|[?!)\]}]*|=.*)"
    r"|[(\[{/].*|[A-Za-z_][\w.]*(?:(?:[+|&*?,;:]+|[=!]=+)[A-Za-z_][\w.]*)+(?:[(\[].*)?"
)
# A call, a subscript or an attribute, however short and odd its names.
_CALL = (
    r"[&*$@]?[a-z_][a-z0-9_]*(?:(?:\.|::|->)[A-Za-z_]\w*)*[(\[].*|[a-z_]+(?:(?:\.|::|->)[a-z_]+\d*)+"
    r"|[A-Z]+(?:_[A-Z]+)+\W.*"
)
# Terms with digits in them, which are words all the same.
_TERM = (
    r"(?:(?<![A-Za-z])|(?<=[a-z]{3})(?=[A-Z]))(?i:sha-?(?:1|2|3|224|256|384|512)|md[45]|base-?(?:16|32|58|62|64)(?:url)?|b64|utf-?(?:8|16|32)|latin-?1"
    r"|argon2(?:id|i|d)?|pbkdf2|blake[23][bs]?|(?:aes|rsa|[hrep]s|[uif]|u?int|float|bytes|secp|crc|win)-?(?:8|16|32|64|128|192|256|384|512|[1-4]0\d\d)"
    r"|(?:ed|x|curve)25519|x?chacha20|x?salsa20|secp256[kr]1|poly1305|x\.?509|pkcs#?\d+|oauth-?[12]|(?:rfc|iso|pep|cve)-?\d+|ipv[46]|http[23]|tls-?1"
    r"|uuid-?v?\d|[23]fa|k8s|s3|ec2|i18n|auth0|1password|v\d{1,2})(?!\d)"
)


def read_value(text: Text, start: int, stops: str = "") -> Value | None:
    """Read the quoted or bare value at `start`. A bare one ends at any of `stops`, and has no closing punctuation."""
    opening = text.chars[start : start + 3]
    if opening in ('"""', "'''"):
        return _read_quoted(text, start + 3, opening)
    if opening[:2] in ('\\"', "\\'"):
        return _read_quoted(text, start + 2, opening[:2])
    if text.chars.startswith("&quot;", start):
        return _read_quoted(text, start + 6, "&quot;")
    if opening[:1] == "{" and ";" in stops and compiled(r"\{[^{}]*;[^{}]*\}").match(text.after(start)):
        return _read_quoted(text, start + 1, "}")  # ODBC's way to quote a semicolon.
    if opening[:1] == "`" and opening[1:2] in ("'", '"'):
        return _read_quoted(text, start + 2, opening[1])
    if opening[:1] in _QUOTES:
        return _read_quoted(text, start + 1, _QUOTES[opening[0]])
    if not (bare := compiled(f"{_BARE}{{1,{JUDGED_CHARS}}}").match(text.chars, start)):
        return None
    chars = bare[0]
    for stop in stops:
        chars = chars.partition(stop)[0]
    if text.chars.startswith(HIDDEN, start + len(chars)):
        return None
    if len(chars) < JUDGED_CHARS:
        chars = _without_punctuation(chars)
    return Value(start, start + len(chars), chars, "", stops) if chars else None


def end_of(text: Text, value: Value, limit: int = sys.maxsize) -> int:
    """Return where a value ends. If it is longer than what was judged, read on, but not past `limit`."""
    if not value.is_cut:
        return value.end
    rest = compiled(f"(?:(?![{value.stops} ]){_BARE})+").match(text.chars, value.end, limit)
    return value.end + len(_without_punctuation(rest[0])) if rest else value.end


def look_of(value: str, may_be_code: bool = False) -> Look:
    """Judge a value. With `may_be_code`, one that reads as an expression or a variable is no secret."""
    if len(value) < 3 or len(set(value)) < 2 or HIDDEN in value or not any(map(str.isalnum, value)):
        return Look.NONE
    if compiled(_TEMPLATE).search(value) or compiled(_NOT_A_SECRET).fullmatch(value):
        return Look.NONE
    if not value.isascii() and compiled(r"[\u3040-\u9fff\uac00-\ud7af]{3}").search(value):
        return Look.NONE  # Prose, in a script that has no spaces to end a value.
    if " " in value:
        return _look_of_phrase(value)
    if is_random(value) and not (may_be_code and compiled(_CALL).fullmatch(value) and not is_scrambled(value)):
        return Look.RANDOM
    if compiled(_PATH).fullmatch(value) or compiled(_VARIABLE).fullmatch(value):
        return Look.NONE
    plain = compiled(_TERM).sub("", value)
    words = split_words(plain)
    if _is_placeholder(words) or (may_be_code and _is_code(value)):
        return Look.NONE
    return _look_of_words(plain, words)


def is_composed(value: str) -> bool:
    """Return whether a value is words and a number, as people make passwords, whatever else it reads as."""
    if not compiled(r"[A-Za-z][\w!#@%^&*/-]*").fullmatch(value) or compiled(_TEMPLATE).search(value):
        return False
    words = split_words(compiled(_TERM).sub("", value))
    letters = [word for word in words if not word.isdigit()]
    if len(letters) == len(words) or any(word.startswith(_PLACEHOLDER_STARTS) for word in letters):
        return False
    if compiled(r"[A-Z][a-z]+\d+[!#@]*").fullmatch(value):
        return PLACEHOLDER_WORDS.isdisjoint(letters)
    uncommon = (word for word in letters if len(word) > 3 and word not in PLACEHOLDER_WORDS and not _is_ordinary(word))
    return (PASSWORD_WORDS | CREDENTIAL_WORDS).isdisjoint(letters) and any(uncommon)


def is_random(value: str) -> bool:
    """Return whether neighbouring characters are as unlikely in words and names as they are in generated text."""
    if len(value) < 8:
        return False
    value = value[:64]
    if compiled(r"(?:0x)?[0-9a-fA-F-]{16,}").fullmatch(value):
        return len(set(value)) > 5
    pairs = odd = sum(map(value[1:-1].count, "#@^%~"))
    for run in compiled("[A-Za-z0-9]{2,}").findall(compiled(_TERM).sub(" ", value)):
        # An acronym that runs into a word is rare in names, and common in generated text.
        odd += len(compiled("[A-Z][A-Z][a-z]").findall(run)) / 2
        for first, second in pairwise(run):
            if not (first.isdigit() and second.isdigit()):
                pairs += 1
                odd += (first.islower() and second.isupper()) or (first + second).lower() not in COMMON_PAIRS
    return odd >= 4 and odd >= pairs * (0.38 if pairs >= 18 else 0.5)


def is_scrambled(value: str) -> bool:
    """Return whether a value is random with signs that code has little use for, so that its brackets mean nothing."""
    return " " not in value and sum(map(value.count, "#@^!%$~*&+=|;")) >= 2 and is_random(value)


def is_filler(body: str) -> bool:
    """Return whether what follows a vendor's prefix is a row of x, or words such as `your-key-here`."""
    body = body[:JUDGED_CHARS]
    if "xxxxxxxx" in body.lower() or not body.strip("0-_"):
        return True
    if body.isalnum() and body.isupper():
        return False
    return not is_random(body) and sum(map(str.isdigit, body)) < 3 and len(set(body)) > 3


def _read_quoted(text: Text, start: int, quote: str) -> Value | None:
    line = text.after(start, JUDGED_CHARS)
    length = line.find(quote)
    while length > 0 and line[length - 1] == "\\" and (later := line.find(quote, length + 1)) >= 0:
        length = later
    if length < 0:
        # Cut off, or longer than what is judged.
        return read_value(text, start) if line[:1].isalnum() or line[:1] in ("/", "+", "_", "-") else None
    # A quote that closes one string, and the one that opens the next, have code between them.
    if not length or line[0].isspace() or line[length - 1].isspace():
        return None
    if line[0] in ",;)]}" and not is_scrambled(line[:length]):
        return None
    if line[length + len(quote) :][:1].isalnum() and line[length + len(quote)].isascii():
        return None
    return Value(start, start + length, line[:length], quote)


def _without_punctuation(chars: str) -> str:
    unopened = {closing: chars.count(closing) - chars.count(opening) for opening, closing in ("()", "[]", "{}", "<>")}
    end = len(chars.removesuffix("**"))
    while end and (chars[end - 1] in ".,;:?|" or unopened.get(chars[end - 1], 0) > 0):
        end -= 1
        if chars[end] in unopened:
            unopened[chars[end]] -= 1
    return chars if chars.endswith("...") else chars[:end].removesuffix("**")


def _is_code(value: str) -> bool:
    if compiled(r"[A-Za-z0-9]+(?:Key|Token|Hash|Data|String|Bytes|Type|Value|Provider|Config)").fullmatch(value):
        return True
    if compiled(r"[^\W_]+!*|[A-Za-z]+\d*[!&*?+:.$][A-Za-z]*\d+!?|[A-Z][a-z][A-Za-z]*_\d{2,}!?").fullmatch(value):
        return False
    return bool(compiled(_CODE).fullmatch(value))


def _is_placeholder(words: list[str]) -> bool:
    """Return whether the words only show where a secret goes, or say something about it."""
    letters = [word for word in words if not word.isdigit()]
    if any(word in PLACEHOLDER_WORDS or word.startswith(_PLACEHOLDER_STARTS) for word in letters):
        return True
    digits = sum(len(word) for word in words if word.isdigit() and word not in _KEY_SIZES)
    return not words or (digits <= 1 and all(map(_is_ordinary, letters)))


def _is_ordinary(word: str) -> bool:
    """Return whether a word is an ordinary one, or two such run together."""
    return word in _VOCABULARY or any(
        word[:cut] in _VOCABULARY and word[cut:] in _VOCABULARY for cut in range(2, min(len(word) - 1, 13))
    )


def _look_of_words(value: str, words: list[str]) -> Look:
    if value.isalpha() and not (value.isascii() or value.islower()):
        return Look.LABEL  # Mostly the word for a password, in a translation.
    if compiled("[A-Za-z][a-z]{2,6}[^e]ed|un[a-z]+ed").fullmatch(value):
        return Look.NAME  # Mostly a remark: "prompted".
    if value.isdigit() or compiled(r"[^\W\d_][^\W\d_A-Z]*!?|[A-Z]+").fullmatch(value):
        return Look.WORD
    separated = compiled(r"[\w.:/-]+").fullmatch(value) and compiled("[_.:/-]").search(value)
    if not (separated or value.isalpha()):
        return Look.MIXED
    if any(word in PASSWORD_WORDS or word in CREDENTIAL_WORDS for word in words):
        return Look.LABEL
    # People describe passwords as "32-character" or "case-sensitive", and make them as "blue-falcon-42".
    if value[0].isdigit() or compiled(r"-[a-z]+(?:ed|ive|ble|ant|ent|ic|ly)$").search(value):
        return Look.NAME
    if words[-1].isdigit() or compiled(r"[A-Za-z]\d").search(value):
        return Look.MIXED
    uncommon = [word for word in words if word not in FUNCTION_WORDS and word not in _VOCABULARY]
    if value.count("-") == len(words) - 1 and len(uncommon) >= 2:
        return Look.MIXED if len(uncommon) >= 3 else Look.WORD
    return Look.NAME if len(uncommon) == len(words) else Look.LABEL


def _look_of_phrase(value: str) -> Look:
    """Tell a passphrase from a message or a caption."""
    words = value.lower().split()
    if not compiled(r"[A-Za-z0-9][A-Za-z0-9!@#$]*(?: [A-Za-z0-9][A-Za-z0-9!@#$]*){1,11}").fullmatch(value):
        return Look.NONE
    if any(word in FUNCTION_WORDS or word in PLACEHOLDER_WORDS for word in words) or all(map(_is_ordinary, words)):
        return Look.NONE
    if any(word in PASSWORD_WORDS or word in CREDENTIAL_WORDS for word in words):
        return Look.NONE
    return Look.NAME if value[0].islower() or any(map(str.isdigit, value)) else Look.LABEL


# What a name says of its value


class Cue(Enum):
    """The kind of secret that a name suggests its value is."""

    PASSWORD = auto()
    """`db_password`, `smtpPass`: people choose these, so they can look like anything."""
    DOUBTFUL_PASSWORD = auto()
    """`pass`, `reset_password`: as often about something else."""
    SECRET = auto()
    """`client_secret`, `api_key`, `auth_token`."""
    DOUBTFUL_SECRET = auto()
    """`secret`, `db_secret`: as often the name of a resource that holds one."""
    TOKEN = auto()
    """`token`, `credentials`: also a lexer's token, or a setting."""
    KEY = auto()
    """`key`, `auth`, `mailgun_key`: mostly no secret."""

    @property
    def kind(self) -> str:
        return "password" if self in (Cue.PASSWORD, Cue.DOUBTFUL_PASSWORD) else "credential"


class Syntax(IntEnum):
    """The degree of certainty that what follows a name is the literal value."""

    OPEN = 0
    """Prose, or code, where it may be any word or variable."""
    LINE = 1
    """The rest of a line that reads like a setting."""
    QUOTED = 2
    LITERAL = 3
    """An environment variable, a flag, a URL or a connection string."""


KEYWORDS = (
    *"pass pw psw secret token key cred auth kennwort wachtwoord senha contrasena".split(),
    *"пароль 密码 密碼 パスワード 비밀번호 _pat psk salt pepper sig sess _cookie _seed".split(),
)
"""Substrings of which every name with a cue holds at least one."""

# For each cue: the least length of a secret, and the least look that counts as one in each syntax.
_LEAST = {
    Cue.PASSWORD: (4, (Look.MIXED, Look.WORD, Look.NAME, Look.LABEL)),
    Cue.DOUBTFUL_PASSWORD: (6, (Look.RANDOM, Look.MIXED, Look.MIXED, Look.MIXED)),
    Cue.SECRET: (8, (Look.MIXED, Look.WORD, Look.NAME, Look.LABEL)),
    Cue.DOUBTFUL_SECRET: (8, (Look.MIXED, Look.MIXED, Look.NAME, Look.WORD)),
    Cue.TOKEN: (8, (Look.RANDOM, Look.RANDOM, Look.RANDOM, Look.MIXED)),
    Cue.KEY: (16, (Look.RANDOM, Look.RANDOM, Look.RANDOM, Look.RANDOM)),
}
_HEADS = PASSWORD_WORDS | set("secret token key credential credentials creds auth pat psk salt pepper".split())
_RUN_TOGETHER = tuple("password passwd passphrase secret token pass pwd key pw auth 密码 密碼".split())
# Words after the head that leave its meaning as it is: SECRET_KEY_BASE, password_prod.
_SUFFIXES = frozenset(
    """
    base value val string str data plain plaintext raw hex b old new current previous default primary secondary
    prod production live staging stage dev development test qa uat local ro rw admin root confirmation confirm v
    """.split()
)
# Words after the head that make the name about the secret: password_file, tokenType.
_DESCRIPTORS = frozenset(
    """
    id ids uid uuid name names ref file filename path dir url uri endpoint host type kind class field param header
    hash hashed digest checksum sha md fingerprint thumbprint arn version length len size count limit index prefix
    suffix pattern regex format policy algorithm alg encoder method mode label text hint message error env var expiry
    chars alphabet audience issuer scope expires ttl time at date address contract commit user username alias
    """.split()
)
_ACCOUNTS = frozenset(
    """
    db database sql mysql mariadb pg postgres mongo redis rabbitmq amqp mq smtp imap mail email ftp sftp ssh vpn wifi
    ldap bind proxy admin root user sudo become login auth key store keystore truststore cert api app registry docker
    master require basic http
    """.split()
)
_SECRET_KEYS = frozenset(
    """
    api access secret private priv signing sign encryption encrypt crypto master account auth app application client
    consumer license licence subscription shared preshared hmac jwt aes webhook admin service deploy unseal recovery
    session cookie oauth
    """.split()
)
_SECRET_TOKENS = frozenset(
    """
    api access auth oauth refresh bearer bot secret private personal session security admin root service deploy
    github gh gitlab slack npm vault
    """.split()
)
# By head, the words before it that make it no secret.
_NO_SECRET = {
    "key": frozenset(
        """
        pub publishable site host gpg pgp cache foreign partition sort row idempotency object s map dict hash
        lookup routing index unique dedup translation message socket
        """.split()
    ),
    "token": frozenset(
        """
        page next continuation pagination cursor sync cancel cancellation idempotency csrf xsrf authenticity
        eos bos pad unk sep cls mask special start end stop
        """.split()
    ),
    "pass": frozenset("render compiler shader first second last next final".split()),
}
_VERBS = frozenset(
    """
    is has no use ask show hide need needs require requires allow enable disable skip forgot forgotten reset change
    invalid wrong missing incorrect enter confirm prompt label error existing pull tls check validate verify update
    """.split()
)
_TICKET = r"[A-Z]{2,6}-(?!20\d\d$)\d{1,5}"
# Secrets whose names do not say so.
_KNOWN_NAMES: dict[tuple[str, ...], Cue] = {
    ("rediscli", "auth"): Cue.PASSWORD,
    ("erlang", "cookie"): Cue.SECRET,
    ("totp", "seed"): Cue.SECRET,
    ("otp", "seed"): Cue.SECRET,
}
_SIGNATURES = frozenset("sig signature sessionid jsessionid phpsessid".split())


def cue_of(name: str) -> Cue | None:
    """Return the kind of secret that `name` suggests, or None if it suggests none."""
    words = [part for word in split_words(name) if not word.isdigit() for part in _separated(word)]
    if words[-2:] in (["pass", "word"], ["pass", "phrase"], ["pass", "code"]):
        words[-2:] = ["password"]
    if cue := _KNOWN_NAMES.get(tuple(words[-2:])):
        return cue
    if words and words[-1] in ("passwords", "secrets", "tokens", "keys"):
        return None if words[-1] == "keys" and _SECRET_KEYS.isdisjoint(words[-2:]) else Cue.TOKEN
    head = next((index for index in reversed(range(len(words))) if words[index] in _HEADS), None)
    if head is None:
        return None
    cue = _cue_of_head(words[head], words[:head])
    rest = set(words[head + 1 :]) - _SUFFIXES
    if not rest:
        return cue
    if cue is None or cue is Cue.KEY or rest & _DESCRIPTORS:
        return None
    return Cue.DOUBTFUL_PASSWORD if cue is Cue.PASSWORD and name.isupper() else Cue.TOKEN


def is_signature(name: str) -> bool:
    """Return whether a query parameter of this name signs the URL, or holds a session."""
    return name.rpartition("-")[2].lower() in _SIGNATURES


def is_secret(value: Value, cue: Cue, syntax: Syntax, name: str = "") -> bool:
    """Return whether `value` is a secret, given the cue of its name and the syntax around it."""
    length, looks = _LEAST[cue]
    chars = value.chars
    if len(chars) < length:
        return False
    look = look_of(chars, may_be_code=value.quote in ("", "`") and syntax < Syntax.QUOTED)
    if look is Look.WORD and chars.isdigit() and len(chars) >= 6 and cue is Cue.PASSWORD:
        look = Look.MIXED
    if look is Look.NONE and cue is Cue.PASSWORD and syntax >= Syntax.QUOTED and is_composed(chars):
        look = Look.MIXED
    if look < looks[syntax] or (syntax is Syntax.OPEN and compiled(_TICKET).fullmatch(chars)):
        return False
    if look is Look.RANDOM:
        return _fits_key(chars, cue, name)
    # A value that repeats its name tells no more than the name does.
    if "".join(split_words(chars)) in "".join(split_words(name)):
        return False
    if cue is Cue.PASSWORD or (cue is Cue.SECRET and syntax is Syntax.LITERAL):
        return True
    if cue is Cue.DOUBTFUL_PASSWORD and compiled("[a-z]+2[a-z]+").fullmatch(chars):
        return False  # A compiler's pass: mem2reg.
    if name.lower().endswith("key") and compiled("[a-z]{3,}(?:[A-Z][a-z]{2,})+").fullmatch(chars):
        return False  # A dictionary's key: shoppingCart.
    if syntax is Syntax.OPEN and "-" in chars:
        return False
    # Lower-case words with hyphens, dots or underscores are the name of a resource, a header or a setting.
    return not compiled("[a-z0-9]*(?:[-_./:][a-z0-9]*)+").fullmatch(chars) and not chars.isdigit()


def _fits_key(value: str, cue: Cue, name: str) -> bool:
    """Return whether a generated value is not one of the public sorts that go by the same names."""
    if cue is Cue.TOKEN and compiled("0x[0-9a-fA-F]{40}").fullmatch(value):
        return False  # A contract's address
    if name.lower().endswith("key") and compiled("(?:0x)?[0-9A-F]{16}").fullmatch(value):
        return "api" in name.lower()  # Otherwise, the id of a PGP key
    return cue is not Cue.KEY or bool(compiled(r"(?!\d+$)[\w+/=.~:%-]+").fullmatch(value))


def _separated(word: str) -> list[str]:
    """Split a head off the word that it is run together with: `dbpass`, `PGPASSWORD`, `apikey`."""
    if word not in _HEADS and word.endswith(_RUN_TOGETHER):
        head = next(head for head in _RUN_TOGETHER if word.endswith(head))
        start = word.removesuffix(head)
        if len(head) > 4 or not head.isascii() or start in _ACCOUNTS or start in _SECRET_KEYS:
            return [start, head]
    return [word]


def _cue_of_head(head: str, before: list[str]) -> Cue | None:
    last = before[-1] if before else ""
    if "public" in before or last in ("hashed", "encoded", "encrypted") or last in _NO_SECRET.get(head, ()):
        return None
    doubtful = not _VERBS.isdisjoint(before[-2:]) and (last, head) != ("require", "pass")
    if head in PASSWORD_WORDS:
        known = head != "pass" or not _ACCOUNTS.isdisjoint(before)
        return Cue.PASSWORD if known and not doubtful else Cue.DOUBTFUL_PASSWORD
    if head == "secret":
        return Cue.TOKEN if doubtful else Cue.SECRET if last in _SECRET_KEYS else Cue.DOUBTFUL_SECRET
    if head == "token":
        return Cue.SECRET if last in _SECRET_TOKENS and not doubtful else Cue.TOKEN
    if head == "key":
        return Cue.SECRET if last in _SECRET_KEYS and not doubtful else Cue.KEY
    if head == "psk":
        return Cue.SECRET
    return Cue.TOKEN if head.startswith("cred") else Cue.KEY
