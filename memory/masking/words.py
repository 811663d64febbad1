"""Word lists that tell language from secrets."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_A-Za-z]+")

# For each letter, those that commonly follow it. These pairs are 96% of all in English technical writing.
COMMON_PAIRS = frozenset(
    row[0] + letter
    for row in """
    a:bcdfgiklmnprstuvy b:aeilorsuy c:acehiklorstu d:abdeilorsu e:abcdefgilmnopqrstvwxy f:aefilortu g:aeghinorsu
    h:aeiortu i:abcdefglmnoprstvxz j:aeo k:eis l:adeilostuy m:abeimopsuy n:acdefgiklnostuvy o:abcdfgiklmnoprstuvw
    p:aehiloprstuy q:lu r:acdefgiklmnoprstuvy s:acehiklopqstuwy t:acehiloprstuy u:abcdegilmnprst v:aeio w:aehinors
    x:eipt y:inopst z:ae
    """.split()
    for letter in row[2:]
)
PASSWORD_WORDS = frozenset(
    """
    password passwd passphrase passcode passwort kennwort wachtwoord senha contrasena pwd pswd psw pw pass
    пароль 密码 密碼 パスワード 비밀번호
    """.split()
)
CREDENTIAL_WORDS = frozenset("secret secrets token tokens key keys apikey credential credentials creds".split())
FUNCTION_WORDS = frozenset(
    """
    a an the this that these those it its you your my our their his her we they i is are was were be been has have had
    do does must should can cannot will may not no and or but if when as of for to in on at by with from into than
    """.split()
)
# What a value is made of when it only shows where a secret goes.
PLACEHOLDER_WORDS = frozenset(
    """
    your here placeholder redacted masked hidden omitted removed censored filtered replace replaceme changeme changeit
    insert enter todo tbd fixme example sample dummy fake mock foo bar baz foobar some something xxx yyy zzz
    """.split()
)
# What follows a secret's name in code, schemas and docs without being its value.
ORDINARY_WORDS = frozenset(
    """
    str string strings text char chars varchar nvarchar int integer number numeric float double bool boolean byte bytes
    binary blob buffer array list dict map object any void unknown never optional option maybe type typeof secure
    null none nil nan undefined true false yes no on off empty blank unset nothing default auto always inherit n na
    self this cls ctx context env environ config conf cfg settings options opts args arg argv kwargs params param props
    req request res response result data body form input output field fields value values val var variable name id
    user username users login email account client server host db database app api auth access refresh bearer basic
    new old current confirm confirmation plain plaintext clear cleartext raw hash digest salt cipher encrypted encoded
    required mandatory valid invalid correct incorrect wrong bad good weak strong short long same different other
    prompt ask stdin file path url uri keyring keychain vault store manager provider policy reset change update set get
    random generate generated unique sensitive private public protected read write readonly see below above via use
    lambda function func fn def await async return yield const let static final ref mut nullable label title message
    error help description length min max size header cookie session jwt oauth oidc saml ldap grant identifier literal
    test testing me my the a an of for to in is not only one first second code word phrase actual real proxy
    hashed salted expired missing stored provided supplied specified enabled disabled ignored unchanged
    show hide success failure failed mismatch forgot enter submit cancel save edit delete remove warning
    requires needs takes overrides implies accepts flag argument parameter instead together with without
    bcrypt scrypt argon pbkdf sha md hmac aes rsa ascii hex utf unicode uuid guid opaque
    """.split()
)


def split_words(name: str) -> list[str]:
    """Split a name in any case style into its lower-case words and numbers."""
    return [word.lower() for word in _WORD.findall(name)]
