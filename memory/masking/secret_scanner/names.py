"""Reads what a name says of its value, and weighs that with the value's place and look."""

from __future__ import annotations

from enum import Enum, IntEnum, auto

from .text import compiled
from .values import Look, Value, is_composed, look_of
from .words import PASSWORD_WORDS, split_words


class Role(Enum):
    """What a name calls its value."""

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
        return "password" if self in (Role.PASSWORD, Role.DOUBTFUL_PASSWORD) else "credential"


class Syntax(IntEnum):
    """How sure it is that what stands in a place is the value itself."""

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
"""Every name that has a role holds one of these."""

# By role: the least length of a secret, and the least look that is one in each syntax.
_LEAST = {
    Role.PASSWORD: (4, (Look.MIXED, Look.WORD, Look.NAME, Look.LABEL)),
    Role.DOUBTFUL_PASSWORD: (6, (Look.RANDOM, Look.MIXED, Look.MIXED, Look.MIXED)),
    Role.SECRET: (8, (Look.MIXED, Look.WORD, Look.NAME, Look.LABEL)),
    Role.DOUBTFUL_SECRET: (8, (Look.MIXED, Look.MIXED, Look.NAME, Look.WORD)),
    Role.TOKEN: (8, (Look.RANDOM, Look.RANDOM, Look.RANDOM, Look.MIXED)),
    Role.KEY: (16, (Look.RANDOM, Look.RANDOM, Look.RANDOM, Look.RANDOM)),
}
_HEADS = PASSWORD_WORDS | set("secret token key credential credentials creds auth pat psk salt pepper".split())
_RUN_TOGETHER = (
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "pass",
    "pwd",
    "key",
    "pw",
    "auth",
    "密码",
    "密碼",
)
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
_KNOWN_NAMES: dict[tuple[str, ...], Role] = {
    ("rediscli", "auth"): Role.PASSWORD,
    ("erlang", "cookie"): Role.SECRET,
    ("totp", "seed"): Role.SECRET,
    ("otp", "seed"): Role.SECRET,
}
_SIGNATURES = frozenset("sig signature sessionid jsessionid phpsessid".split())


def role_of(name: str) -> Role | None:
    """Return what `name` calls its value, or None if that is no secret."""
    words = [part for word in split_words(name) if not word.isdigit() for part in _separated(word)]
    if words[-2:] in (["pass", "word"], ["pass", "phrase"], ["pass", "code"]):
        words[-2:] = ["password"]
    if role := _KNOWN_NAMES.get(tuple(words[-2:])):
        return role
    if words and words[-1] in ("passwords", "secrets", "tokens", "keys"):
        return None if words[-1] == "keys" and _SECRET_KEYS.isdisjoint(words[-2:]) else Role.TOKEN
    head = next((index for index in reversed(range(len(words))) if words[index] in _HEADS), None)
    if head is None:
        return None
    role = _role_of_head(words[head], words[:head])
    rest = set(words[head + 1 :]) - _SUFFIXES
    if not rest:
        return role
    if role is None or role is Role.KEY or rest & _DESCRIPTORS:
        return None
    return Role.DOUBTFUL_PASSWORD if role is Role.PASSWORD and name.isupper() else Role.TOKEN


def is_signature(name: str) -> bool:
    """Return whether a query parameter of this name signs the URL, or holds a session."""
    return name.rpartition("-")[2].lower() in _SIGNATURES


def is_secret(value: Value, role: Role, syntax: Syntax, name: str = "") -> bool:
    """Return whether `value` is a secret, given the role and the syntax of its place."""
    length, looks = _LEAST[role]
    chars = value.chars
    if len(chars) < length:
        return False
    look = look_of(chars, may_be_code=value.quote in ("", "`") and syntax < Syntax.QUOTED)
    if look is Look.WORD and chars.isdigit() and len(chars) >= 6 and role is Role.PASSWORD:
        look = Look.MIXED
    if look is Look.NONE and role is Role.PASSWORD and syntax >= Syntax.QUOTED and is_composed(chars):
        look = Look.MIXED
    if look < looks[syntax] or (syntax is Syntax.OPEN and compiled(_TICKET).fullmatch(chars)):
        return False
    if look is Look.RANDOM:
        return _fits_key(chars, role, name)
    # A value that repeats its name tells no more than the name does.
    if "".join(split_words(chars)) in "".join(split_words(name)):
        return False
    if role is Role.PASSWORD or (role is Role.SECRET and syntax is Syntax.LITERAL):
        return True
    if role is Role.DOUBTFUL_PASSWORD and compiled("[a-z]+2[a-z]+").fullmatch(chars):
        return False  # A compiler's pass: mem2reg.
    if name.lower().endswith("key") and compiled("[a-z]{3,}(?:[A-Z][a-z]{2,})+").fullmatch(chars):
        return False  # A dictionary's key: shoppingCart.
    if syntax is Syntax.OPEN and "-" in chars:
        return False
    # Lower-case words with hyphens, dots or underscores are the name of a resource, a header or a setting.
    return not compiled("[a-z0-9]*(?:[-_./:][a-z0-9]*)+").fullmatch(chars) and not chars.isdigit()


def _fits_key(value: str, role: Role, name: str) -> bool:
    """Return whether a generated value is not one of the public sorts that go by the same names."""
    if role is Role.TOKEN and compiled("0x[0-9a-fA-F]{40}").fullmatch(value):
        return False  # A contract's address
    if name.lower().endswith("key") and compiled("(?:0x)?[0-9A-F]{16}").fullmatch(value):
        return "api" in name.lower()  # Otherwise, the id of a PGP key
    return role is not Role.KEY or bool(compiled(r"(?!\d+$)[\w+/=.~:%-]+").fullmatch(value))


def _separated(word: str) -> list[str]:
    """Split a head off the word that it is run together with: `dbpass`, `PGPASSWORD`, `apikey`."""
    if word not in _HEADS and word.endswith(_RUN_TOGETHER):
        head = next(head for head in _RUN_TOGETHER if word.endswith(head))
        start = word.removesuffix(head)
        if len(head) > 4 or not head.isascii() or start in _ACCOUNTS or start in _SECRET_KEYS:
            return [start, head]
    return [word]


def _role_of_head(head: str, before: list[str]) -> Role | None:
    last = before[-1] if before else ""
    if "public" in before or last in ("hashed", "encoded", "encrypted") or last in _NO_SECRET.get(head, ()):
        return None
    doubtful = not _VERBS.isdisjoint(before[-2:]) and (last, head) != ("require", "pass")
    if head in PASSWORD_WORDS:
        known = head != "pass" or not _ACCOUNTS.isdisjoint(before)
        return Role.PASSWORD if known and not doubtful else Role.DOUBTFUL_PASSWORD
    if head == "secret":
        return Role.TOKEN if doubtful else Role.SECRET if last in _SECRET_KEYS else Role.DOUBTFUL_SECRET
    if head == "token":
        return Role.SECRET if last in _SECRET_TOKENS and not doubtful else Role.TOKEN
    if head == "key":
        return Role.SECRET if last in _SECRET_KEYS and not doubtful else Role.KEY
    if head == "psk":
        return Role.SECRET
    return Role.TOKEN if head.startswith("cred") else Role.KEY
