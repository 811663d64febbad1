"""Secrets whose place alone says what they are: in URLs, HTTP headers, commands and credential files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .names import Role, Syntax, is_secret
from .text import Secret, Text, compiled, occurrences
from .values import JUDGED_CHARS, Look, Value, end_of, is_composed, is_random, look_of, read_value
from .words import FUNCTION_WORDS


class _Place(NamedTuple):
    starts: str
    """The lower-case literals that can start it, separated by commas."""
    lead: str
    """The pattern of what comes between such a literal and the value. A group `user` names the account."""
    syntax: Syntax = Syntax.LITERAL
    role: Role = Role.PASSWORD
    stops: str = ""
    follows: str = ""
    """The pattern of what must follow the value."""


# The arguments of one command, over continued lines.
_ARGUMENTS = r"(?=[ \t\"'])(?:[^\n|;&`]|(?<=\\)\n|(?<=\\\r)\n|(?<=\S)[;&](?=\S)){0,400}?[\s\"']"
_ARGUMENT = r"(?:\"[^\"\n]{0,80}\"|'[^'\n]{0,80}'|[^\s`-][^\s`]{0,80}+)"
_OPTIONS = r"(?: -C \d\d?| -\w{1,6}){0,5}"
_QUOTED = r"\"[^\"]*\"|'[^']*'"
_USER = r"[\"']?(?P<user>[^\s:\"'`]{0,80}+)"
_STRING = r"(?:[\"'][^\"'\n]{1,80}+[\"']|\w{1,30}+)"

_PLACES = (
    _Place(
        "mysql,mariadb",
        rf"(?:dump|admin|import|check|show|sh|binlog|-dump|-admin)?{_ARGUMENTS}-p(?!rint|erm|rune|ath|ort|thread)",
    ),
    _Place("-u ,--user ,--username ", f"{_ARGUMENT} -p ", Syntax.OPEN, Role.DOUBTFUL_PASSWORD),
    _Place("net use", f"{_ARGUMENTS}/(?i:user):{_ARGUMENT} ", Syntax.OPEN),
    _Place("curl", rf"(?:\.exe)?{_ARGUMENTS}(?:-[A-Za-z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}:"),
    _Place("curl", rf"{_ARGUMENTS}(?:-u ?|--user[ =])[\"']?", role=Role.KEY, stops=":", follows=r":[\s\"']"),
    _Place("http ,https ", rf"(?:[^\s`]{{1,200}}+ ){{0,4}}?-a {_USER}:"),
    _Place("--auth,--creds,--src-creds,--dest-creds,--basic-auth,--credentials", f"[ =]{_USER}:"),
    _Place("sshpass", r" (?:-[a-zA-Z] ){0,2}-p ?"),
    _Place("redis-cli,valkey-cli,redis-benchmark,keydb-cli", f"{_ARGUMENTS}(?:-a|--pass|AUTH) "),
    _Place("docker login,podman login,buildah login,skopeo login,oras login,registry login", f"{_ARGUMENTS}-p[ =]?"),
    _Place("az login,oc login,cf login,fly login,nerdctl login,crane auth login", f"{_ARGUMENTS}-p[ =]"),
    _Place("mongo", rf"(?:sh|dump|restore|export|import|stat)?(?= (?:-|mongodb|\S{{1,80}} -[uh])){_ARGUMENTS}-p "),
    _Place("psexec,cqlsh,cypher-shell,twine upload,rabbitmqadmin", rf"(?:\.exe)?{_ARGUMENTS}-p "),
    _Place("sqlcmd,bcp,osql,ipmitool,mosquitto_pub,mosquitto_sub,zip,unzip", f"{_ARGUMENTS}-P ?"),
    _Place("ldap", f"(?:search|add|modify|delete|whoami|passwd){_ARGUMENTS}-w "),
    _Place("7z,7za,rar,unrar", f" [aextl]{_ARGUMENTS}-h?p"),
    _Place("ssh-keygen", f"{_ARGUMENTS}-[NP] "),
    _Place("openssl", rf"{_ARGUMENTS}(?:-k |-pass(?:in|out|word)? [\"']?pass:)"),
    _Place("smbclient,rpcclient", rf"{_ARGUMENTS}-U ?[\"']?(?P<user>[^\s%]{{1,80}}+)%"),
    _Place("sqlplus,expdp,impdp", r" (?:-\w{1,10} )?(?P<user>\w{1,40}+)/", stops="@"),
    _Place("oracle:thin:,oracle:oci:", r"(?P<user>\w{1,40}+)/", stops="@"),
    # With -b the password follows the file and the user. With -n there is no file.
    _Place("htpasswd", rf"(?={_OPTIONS} -\w*b)(?={_OPTIONS} -\w*n){_OPTIONS} {_ARGUMENT} "),
    _Place("htpasswd", rf"(?={_OPTIONS} -\w*b)(?!{_OPTIONS} -\w*n){_OPTIONS} {_ARGUMENT} {_ARGUMENT} "),
    _Place("rabbitmqctl", f" (?:add_user|change_password|authenticate_user) (?P<user>{_ARGUMENT}) "),
    _Place("mc alias set", f" {_ARGUMENT} {_ARGUMENT} (?P<user>{_ARGUMENT}) "),
    _Place("lftp", rf"{_ARGUMENTS}-u [\"']?(?P<user>[^\s,]{{1,80}}+),"),
    _Place("snmpwalk,snmpget,snmpset,snmpbulkwalk", f"{_ARGUMENTS}-c ?", Syntax.OPEN),
    _Place("unlock-keychain,create-keychain", f"{_ARGUMENTS}-p "),
    _Place("acl setuser", f" (?P<user>{_ARGUMENT}){_ARGUMENTS}>"),
    _Place(
        "jwt.sign(,jwt.verify(,jwt.encode(,jwt.decode(", r"(?:\w{1,40}+|\{[^{}\n]{0,200}+\}), ?(?=[\"'])", Syntax.OPEN
    ),
    _Place("vault login,vault operator unseal", " (?:token=)?", role=Role.KEY),
    _Place("sonar.login,dsonar.login", "=", role=Role.KEY),
    _Place("convertto-securestring", " (?:-String )?(?=[\"'])"),
    _Place(
        "echo,printf", r" (?:-n )?", follows=r" ?\| ?(?:sudo -\w?S|[^\n|]{0,100}(?:--password-stdin|passwd --stdin))"
    ),
    _Place("echo", rf" (?:-n )?{_USER}:", follows=r"[\"']? ?\| ?(?:sudo )?chpasswd"),
    # In lower case, "identified by" is as often English as SQL.
    _Place("identified ", r"(?:WITH \w{1,40} )?BY "),
    _Place("identified ", r"(?<!are identified )(?<!is identified )(?:with \w{1,40} )?by (?=')", follows=";"),
    _Place("identified ", r"(?:with \w{1,40} )?by (?=')", Syntax.OPEN),
    # .netrc
    _Place(
        "machine ",
        r"\S{1,100}+\s{1,20}+login\s{1,20}+(?P<user>\S{1,80}+)\s{1,20}+password\s{1,20}+",
        follows=r"[ \t]*(?:$|[\r\n`\"'\\]|machine|account)",
    ),
    # A user and a password as arguments.
    _Place(
        "auth=(,auth = (,basicauth(,httpbasicauth(,httpdigestauth(,setbasicauth(,basic_auth(,networkcredential(,login(",
        rf"(?P<user>{_STRING}), ?(?=[\"'])",
        Syntax.OPEN,
    ),
    _Place("getconnection(", rf"(?:[\"'][^\"'\n]{{1,200}}+[\"']|\w{{1,30}}+), ?{_STRING}, ?(?=[\"'])"),
    # "Log in as admin / VALUE", "the credentials are admin:VALUE".
    _Place(
        "credentials,creds,login,log in,sign in,user/pass,username/password",
        r"(?:word)?\**(?: (?:for|to|on|at)(?: [\w.-]{1,30}){1,3}?)?(?: (?:is|are|as|with):?|:)\** "
        r"`?(?P<user>[\w.@-]{2,40}+)`?(?: ?/ ?|:(?!/))",
        Syntax.OPEN,
    ),
    _Place(
        "use ,using ,with ,enter ,type ",
        "",
        Syntax.OPEN,
        # In "for password hashing" the name only qualifies another word.
        follows=(
            r" (?:as|for) (?:the |your |its |a )?(?:\w{1,20} )?pass(?:word|phrase)"
            r"(?:\s*$|[^\w\s-]| (?:for|of|to|on|in|at|and|when|if)\b)| to (?:log|sign) in\b"
        ),
    ),
)
_PLACES_BY_START = {
    start: [place for place in _PLACES if start in place.starts.split(",")]
    for starts in _PLACES
    for start in starts.starts.split(",")
}

_SCHEME = (
    r"(?i)(?:bearer|basic|token|api-?key|bot|key|ssws|digest|ntlm|negotiate|splunk|geniekey|sharedkey|oauth|dpop):? "
)
_AUTHORIZATION = r"(?:\\?[\"'`*]){0,2}\]?[ ]?(?:[:=,]|=>)?\**[ ]{0,8}(?:\\?[\"'`])?"
# Oracle's sample login, which the docs of many database tools use.
_DEMO_ACCOUNT = ("scott", "tiger")
_PGPASS = r":(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]{0,62}|\*):([A-Za-z_][\w.@-]{0,62}|\*):"
_HOST = r"(?:[A-Za-z0-9_][\w.-]*|\[[0-9a-fA-F:]+\]|[${<%(]|/)"


def find(text: Text) -> Iterator[Secret]:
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
            found = is_secret(value, Role.PASSWORD, Syntax.LITERAL)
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
            found = (
                look is Look.RANDOM and len(chars) >= 12 and padded and (bool(scheme) or "=" not in chars.rstrip("="))
            )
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
    found = [(index, start) for index, start in occurrences(text.lower, _PLACES_BY_START) if text.starts_word(index)]
    next_same: dict[str, int] = {}
    # From the end, so that each search can stop where that for the same word began.
    for index, start in reversed(found):
        limit, next_same[start] = next_same.get(start, len(text.chars)) + 100, index
        for place in _PLACES_BY_START[start]:
            if secret := _in_place(text, place, index + len(start), limit):
                yield secret


def _in_place(text: Text, place: _Place, start: int, limit: int) -> Secret | None:
    if not (lead := compiled(place.lead).match(text.chars, start, limit)):
        return None
    if not (value := read_value(text, lead.end(), place.stops)):
        return None
    end = end_of(text, value, limit)
    if place.follows and not compiled(place.follows).match(text.after(end + len(value.quote), 150)):
        return None
    # In a sentence that names a program, a later flag may be another's.
    is_prose = _ARGUMENTS in place.lead and not FUNCTION_WORDS.isdisjoint(compiled(_QUOTED).sub("", lead[0]).split())
    if is_secret(value, place.role, Syntax.OPEN if is_prose else place.syntax, lead.groupdict().get("user") or ""):
        return Secret(value.start, end, place.role.kind)
    return None


def _in_pgpass(text: Text) -> Iterator[Secret]:
    """Yield the password in `host:port:database:user:password`."""
    for line in compiled(_PGPASS).finditer(text.chars):
        host = compiled(r"(?:[\w.-]+|\*)(?:[\s\"'`]|$)").match(text.before(line.start())[::-1])
        value = read_value(text, line.end())
        if host and value and ":" not in value.chars and is_secret(value, Role.PASSWORD, Syntax.LITERAL, line[1]):
            yield Secret(value.start, value.end, "password")
