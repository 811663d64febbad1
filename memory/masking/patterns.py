"""The scanner's tables: vendors' token formats, and the commands and phrases that are followed by a secret."""

from __future__ import annotations

from typing import NamedTuple

from .values import Cue, Syntax

ALNUM = "[A-Za-z0-9]"
BASE64 = "[A-Za-z0-9+/=]"
BASE64_URL = "[A-Za-z0-9_-]"
_HEX = "[0-9a-fA-F]"
_ENDS = f"(?!{ALNUM})"
_MORE_LINES = rf"(?:(?:\s|\\n){{1,20}}{BASE64}{{40,}})*"
_WEBHOOK = r"(?P<secret>[A-Za-z0-9_/@-]{20,})"

# For each kind: prefixes, and the pattern of what follows them. Where that has a group, only the group is secret.
# To keep the time linear, a repeat has no upper bound only if nothing after it can fail.
_FORMATS = {
    "anchorline-token": {"anl_": "[0-9a-f]{48}"},
    "aws-key": {
        "AKIA ASIA ABIA ACCA": f"[A-Z0-9]{{16}}{_ENDS}",
        "ABSK bedrock-api-key-": f"{BASE64}{{100,}}",
        "amzn.mws.": "[0-9a-f-]{36}",
    },
    "github-token": {
        "ghp_ gho_ ghu_ ghs_ ghr_": f"{ALNUM}{{20,}}",
        "github_pat_": "[A-Za-z0-9_]{20,}",
    },
    "gitlab-token": {
        "glpat- gldt- glrt- glrtr- glptt- glcbt- gloas- glft- glffct- glimt- glagent- glsoat- glwt- GR1348941": (
            rf"{BASE64_URL}{{20,}}(?:(?:\.[0-9a-z]{{2}})?\.[0-9a-z]{{9}}{_ENDS})?"
        ),
    },
    "slack-token": {"xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-": "[A-Za-z0-9-]{10,}"},
    "webhook": {
        "hooks.slack.com/": f"(?:services|workflows|triggers)/{_WEBHOOK}",
        "discord.com/api/ discordapp.com/api/": rf"(?:v\d\d?/)?webhooks/{_WEBHOOK}",
        "webhook.office.com/webhookb2/ outlook.office.com/webhook/ outlook.office365.com/webhook/": _WEBHOOK,
        "hooks.zapier.com/hooks/catch/": r"(?P<secret>\d{4,12}/[a-z0-9]{5,})",
        "open.feishu.cn/open-apis/bot/v2/hook/ events.pagerduty.com/integration/": _WEBHOOK,
        "api.telegram.org/bot": rf"(?P<secret>\d{{5,16}}:{BASE64_URL}{{30,}})",
    },
    "model-key": {
        "sk-": f"(?:ant|proj|or|svcacct|service|admin|lf|None)-{BASE64_URL}{{16,}}|{ALNUM}{{20,}}",
        "hf_ api_org_ gsk_ r8_ xai- pplx- csk- tgp_v1_": f"{ALNUM}{{30,}}",
        "nvapi- pcsk_ lsv2_pt_ lsv2_sk_ wandb_v1_ tvly-": f"{BASE64_URL}{{30,}}",
    },
    "stripe-key": {"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_": f"{ALNUM}{{16,}}"},
    "google-key": {
        "AIza": f"{BASE64_URL}{{35,}}",
        "ya29.": rf"(?:[a-z]\.)?{BASE64_URL}{{20,}}",
        "GOCSPX-": f"{BASE64_URL}{{20,}}",
        "1//0": f"{BASE64_URL}{{40,}}",
    },
    "registry-token": {
        "npm_ rubygems_ CLOJARS_": f"{ALNUM}{{30,}}",
        "pypi-AgE": f"{BASE64_URL}{{30,}}",
        "dckr_pat_ dckr_oat_": f"{BASE64_URL}{{20,}}",
        "AKCp cmVmdGtu": f"{ALNUM}{{55,}}",
        "cio": f"{ALNUM}{{32}}{_ENDS}",
        "oy2": f"[a-z0-9]{{43}}{_ENDS}",
    },
    "service-token": {
        "SG.": rf"{BASE64_URL}{{20,80}}\.{BASE64_URL}{{20,}}",
        "hvs. hvb. hvr. tskey- sb_secret_ sq0atp- sq0csp-": f"{BASE64_URL}{{22,}}",
        "dop_v1_ doo_v1_ dor_v1_ sntryu_ rootly_ slk_": f"{_HEX}{{64}}",
        "shpat_ shpca_ shppa_ shpss_ pul- sbp_ bkua_ squ_ sqp_ sqa_ shippo_live_ shippo_test_": f"{_HEX}{{32,}}",
        "dapi": rf"{_HEX}{{32}}(?:-\d)?{_ENDS}",
        "SK key-": f"[0-9a-f]{{32}}{_ENDS}",
        "lin_api_ lin_oauth_ ntn_ pnu_ phx_ apify_api_ rdme_ ico- p8e- sqco_ cfk_ cfut_ cfat_": f"{ALNUM}{{32,}}",
        "vcp_ vci_ vca_ vcr_ vck_ nfp_ EZAK EZTK": f"{ALNUM}{{36,}}",
        "aio_ odt_ jina_": f"{ALNUM}{{28,}}",
        "secret_": f"{ALNUM}{{43}}{_ENDS}",
        "glsa_ CCIPAT_ CCIPRJ_ CFPAT- figd_ figp_ tfp_ sgp_ PMAK- HRKU- fio-u- fo1_ tk-us-": f"{BASE64_URL}{{36,}}",
        "xkeysib- xsmtpsib- pscale_tkn_ pscale_pw_ pscale_oauth_ FLWSECK- FLWSECK_TEST-": f"{BASE64_URL}{{32,}}",
        "duffel_live_ duffel_test_ sha256~ pat-na1- pat-eu1- AVNS_": f"{BASE64_URL}{{19,}}",
        "ATATT ATCTT ATBB BBDC- sntrys_ glc_ ops_eyJ eyJrIjoi fm1a_ fm1r_ fm2_": "[A-Za-z0-9+/=_-]{28,}",
        "NRAK- NRAA- NRII- NRIQ- NRRA-": f"{BASE64_URL}{{25,}}",
        "LTAI": f"{ALNUM}{{16,21}}{_ENDS}",
        "EAAA EAAB EAAC EAAG EAAM": f"{ALNUM}{{56,}}(?![+/=])",
        "dp.": rf"(?:ct|pt|sa|scim|audit|st(?:\.[a-z0-9_-]{{2,35}})?)\.{ALNUM}{{40,}}",
        "dt0c01. dt0s01.": rf"{ALNUM}{{24}}\.{ALNUM}{{64}}",
        "pat": rf"{ALNUM}{{14}}\.{_HEX}{{64}}",
        "sk.eyJ": rf"{BASE64_URL}{{20,400}}\.{BASE64_URL}{{20,}}",
        "v1.0-": f"{_HEX}{{24}}-{_HEX}{{140,}}",
        "A3-": "[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}",
    },
    "age-key": {"AGE-SECRET-KEY-1": "[A-Z0-9]{50,}"},
    "private-key": {
        # "-----BEGIN " in Base64, and the start of each sort of private key, as in a kubeconfig.
        "LS0tLS1CRUdJTiB": f"(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI){BASE64}{{40,}}{_MORE_LINES}",
        # The body of an OpenSSH key, without its first line.
        "b3BlbnNzaC1rZXktdjE": f"{BASE64}{{20,}}{_MORE_LINES}",
        "PuTTY-User-Key-File-": rf"(?:(?!PuTTY-)[\s\S]){{0,4000}}?Private-Lines: \d{{1,3}}(?:\s|\\[nr]){{1,20}}"
        rf"(?P<secret>{BASE64}{{16,}}(?:(?:\s|\\[nr]){{1,20}}(?!Private-MAC){BASE64}{{4,}}(?![^\s\\\"']))*)",
    },
}
PREFIXES = {
    prefix: (kind, rest)
    for kind, formats in _FORMATS.items()
    for prefixes, rest in formats.items()
    for prefix in prefixes.split()
}
# Formats without a fixed start: a literal that each holds, and the pattern of the word around it.
INFIXES = {
    infix: pattern
    for infixes, pattern in {
        ".atlasv1.": rf"{ALNUM}{{14}}\.atlasv1\.{BASE64_URL}{{60,}}",  # Terraform Cloud
        "Q~": r"[A-Za-z0-9_~.-]{3}\dQ~[A-Za-z0-9_~.-]{30,33}[A-Za-z0-9_~-]",  # Microsoft Entra
        ":AA": rf"\d{{8,12}}:AA{BASE64_URL}{{32,}}",  # Telegram
        "-us": rf"[0-9a-f]{{32}}-us\d\d?{_ENDS}",  # Mailchimp
        "NRAL": "[a-z0-9]{36}NRAL",  # New Relic
        "JQQJ99": rf"{ALNUM}{{52}}JQQJ99{ALNUM}{{26,}}",  # Azure
        # Many vendors name a key in this way. A `pk_` key is meant to be published.
        "_live_ _pat_ _sk_ _api_ _secret_": rf"(?!p[a-z]?k_)[a-z]{{2,12}}_(?:live|pat|sk|api|secret)_{ALNUM}{{24,}}",
    }.items()
    for infix in infixes.split()
}


class Context(NamedTuple):
    """A command or phrase after which a secret stands."""

    starts: str
    """The lower-case literals that can start it, separated by commas."""
    lead: str
    """The pattern of what comes between such a literal and the value. A group `user` names the account."""
    syntax: Syntax = Syntax.LITERAL
    cue: Cue = Cue.PASSWORD
    stops: str = ""
    follows: str = ""
    """The pattern of what must follow the value."""


# The arguments of one command, over continued lines.
ARGUMENTS = r"(?=[ \t\"'])(?:[^\n|;&`]|(?<=\\)\n|(?<=\\\r)\n|(?<=\S)[;&](?=\S)){0,400}?[\s\"']"
_ARGUMENT = r"(?:\"[^\"\n]{0,80}\"|'[^'\n]{0,80}'|[^\s`-][^\s`]{0,80}+)"
_OPTIONS = r"(?: -C \d\d?| -\w{1,6}){0,5}"
_USER = r"[\"']?(?P<user>[^\s:\"'`]{0,80}+)"
_STRING = r"(?:[\"'][^\"'\n]{1,80}+[\"']|\w{1,30}+)"

_CONTEXTS = (
    Context(
        "mysql,mariadb",
        rf"(?:dump|admin|import|check|show|sh|binlog|-dump|-admin)?{ARGUMENTS}-p(?!rint|erm|rune|ath|ort|thread)",
    ),
    Context("-u ,--user ,--username ", f"{_ARGUMENT} -p ", Syntax.OPEN, Cue.DOUBTFUL_PASSWORD),
    Context("net use", f"{ARGUMENTS}/(?i:user):{_ARGUMENT} ", Syntax.OPEN),
    Context("curl", rf"(?:\.exe)?{ARGUMENTS}(?:-[A-Za-z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}:"),
    Context("curl", rf"{ARGUMENTS}(?:-u ?|--user[ =])[\"']?", cue=Cue.KEY, stops=":", follows=r":[\s\"']"),
    Context("http ,https ", rf"(?:[^\s`]{{1,200}}+ ){{0,4}}?-a {_USER}:"),
    Context("--auth,--creds,--src-creds,--dest-creds,--basic-auth,--credentials", f"[ =]{_USER}:"),
    Context("sshpass", r" (?:-[a-zA-Z] ){0,2}-p ?"),
    Context("redis-cli,valkey-cli,redis-benchmark,keydb-cli", f"{ARGUMENTS}(?:-a|--pass|AUTH) "),
    Context("docker login,podman login,buildah login,skopeo login,oras login,registry login", f"{ARGUMENTS}-p[ =]?"),
    Context("az login,oc login,cf login,fly login,nerdctl login,crane auth login", f"{ARGUMENTS}-p[ =]"),
    Context("mongo", rf"(?:sh|dump|restore|export|import|stat)?(?= (?:-|mongodb|\S{{1,80}} -[uh])){ARGUMENTS}-p "),
    Context("psexec,cqlsh,cypher-shell,twine upload,rabbitmqadmin", rf"(?:\.exe)?{ARGUMENTS}-p "),
    Context("sqlcmd,bcp,osql,ipmitool,mosquitto_pub,mosquitto_sub,zip,unzip", f"{ARGUMENTS}-P ?"),
    Context("ldap", f"(?:search|add|modify|delete|whoami|passwd){ARGUMENTS}-w "),
    Context("7z,7za,rar,unrar", f" [aextl]{ARGUMENTS}-h?p"),
    Context("ssh-keygen", f"{ARGUMENTS}-[NP] "),
    Context("openssl", rf"{ARGUMENTS}(?:-k |-pass(?:in|out|word)? [\"']?pass:)"),
    Context("smbclient,rpcclient", rf"{ARGUMENTS}-U ?[\"']?(?P<user>[^\s%]{{1,80}}+)%"),
    Context("sqlplus,expdp,impdp", r" (?:-\w{1,10} )?(?P<user>\w{1,40}+)/", stops="@"),
    Context("oracle:thin:,oracle:oci:", r"(?P<user>\w{1,40}+)/", stops="@"),
    # With -b the password follows the file and the user. With -n there is no file.
    Context("htpasswd", rf"(?={_OPTIONS} -\w*b)(?={_OPTIONS} -\w*n){_OPTIONS} {_ARGUMENT} "),
    Context("htpasswd", rf"(?={_OPTIONS} -\w*b)(?!{_OPTIONS} -\w*n){_OPTIONS} {_ARGUMENT} {_ARGUMENT} "),
    Context("rabbitmqctl", f" (?:add_user|change_password|authenticate_user) (?P<user>{_ARGUMENT}) "),
    Context("mc alias set", f" {_ARGUMENT} {_ARGUMENT} (?P<user>{_ARGUMENT}) "),
    Context("lftp", rf"{ARGUMENTS}-u [\"']?(?P<user>[^\s,]{{1,80}}+),"),
    Context("snmpwalk,snmpget,snmpset,snmpbulkwalk", f"{ARGUMENTS}-c ?", Syntax.OPEN),
    Context("unlock-keychain,create-keychain", f"{ARGUMENTS}-p "),
    Context("acl setuser", f" (?P<user>{_ARGUMENT}){ARGUMENTS}>"),
    Context(
        "jwt.sign(,jwt.verify(,jwt.encode(,jwt.decode(", r"(?:\w{1,40}+|\{[^{}\n]{0,200}+\}), ?(?=[\"'])", Syntax.OPEN
    ),
    Context("vault login,vault operator unseal", " (?:token=)?", cue=Cue.KEY),
    Context("sonar.login,dsonar.login", "=", cue=Cue.KEY),
    Context("convertto-securestring", " (?:-String )?(?=[\"'])"),
    Context(
        "echo,printf", r" (?:-n )?", follows=r" ?\| ?(?:sudo -\w?S|[^\n|]{0,100}(?:--password-stdin|passwd --stdin))"
    ),
    Context("echo", rf" (?:-n )?{_USER}:", follows=r"[\"']? ?\| ?(?:sudo )?chpasswd"),
    # In lower case, "identified by" is as often English as SQL.
    Context("identified ", r"(?:WITH \w{1,40} )?BY "),
    Context("identified ", r"(?<!are identified )(?<!is identified )(?:with \w{1,40} )?by (?=')", follows=";"),
    Context("identified ", r"(?:with \w{1,40} )?by (?=')", Syntax.OPEN),
    # .netrc
    Context(
        "machine ",
        r"\S{1,100}+\s{1,20}+login\s{1,20}+(?P<user>\S{1,80}+)\s{1,20}+password\s{1,20}+",
        follows=r"[ \t]*(?:$|[\r\n`\"'\\]|machine|account)",
    ),
    # A user and a password as arguments.
    Context(
        "auth=(,auth = (,basicauth(,httpbasicauth(,httpdigestauth(,setbasicauth(,basic_auth(,networkcredential(,login(",
        rf"(?P<user>{_STRING}), ?(?=[\"'])",
        Syntax.OPEN,
    ),
    Context("getconnection(", rf"(?:[\"'][^\"'\n]{{1,200}}+[\"']|\w{{1,30}}+), ?{_STRING}, ?(?=[\"'])"),
    # "Log in as admin / VALUE", "the credentials are admin:VALUE".
    Context(
        "credentials,creds,login,log in,sign in,user/pass,username/password",
        r"(?:word)?\**(?: (?:for|to|on|at)(?: [\w.-]{1,30}){1,3}?)?(?: (?:is|are|as|with):?|:)\** "
        r"`?(?P<user>[\w.@-]{2,40}+)`?(?: ?/ ?|:(?!/))",
        Syntax.OPEN,
    ),
    Context(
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
CONTEXTS_BY_START = {
    start: [context for context in _CONTEXTS if start in context.starts.split(",")]
    for starts in _CONTEXTS
    for start in starts.starts.split(",")
}
