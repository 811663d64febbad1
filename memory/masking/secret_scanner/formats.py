"""Secrets that their format gives away, wherever they stand."""

from __future__ import annotations

from collections.abc import Iterator

from .text import Secret, Text, compiled, occurrences
from .values import is_filler, is_random

_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/=]"
_BASE64_URL = "[A-Za-z0-9_-]"
_HEX = "[0-9a-fA-F]"
_ENDS = f"(?!{_ALNUM})"
_MORE_LINES = rf"(?:(?:\s|\\n){{1,20}}{_BASE64}{{40,}})*"
_WEBHOOK = r"(?P<secret>[A-Za-z0-9_/@-]{20,})"

# For each kind: prefixes, and the pattern of what follows them. Where that has a group, only the group is secret.
# To keep the time linear, a repeat has no upper bound only if nothing after it can fail.
_FORMATS = {
    "anchorline-token": {"anl_": "[0-9a-f]{48}"},
    "aws-key": {
        "AKIA ASIA ABIA ACCA": f"[A-Z0-9]{{16}}{_ENDS}",
        "ABSK bedrock-api-key-": f"{_BASE64}{{100,}}",
        "amzn.mws.": "[0-9a-f-]{36}",
    },
    "github-token": {
        "ghp_ gho_ ghu_ ghs_ ghr_": f"{_ALNUM}{{20,}}",
        "github_pat_": "[A-Za-z0-9_]{20,}",
    },
    "gitlab-token": {
        "glpat- gldt- glrt- glrtr- glptt- glcbt- gloas- glft- glffct- glimt- glagent- glsoat- glwt- GR1348941": (
            rf"{_BASE64_URL}{{20,}}(?:(?:\.[0-9a-z]{{2}})?\.[0-9a-z]{{9}}{_ENDS})?"
        ),
    },
    "slack-token": {"xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-": "[A-Za-z0-9-]{10,}"},
    "webhook": {
        "hooks.slack.com/": f"(?:services|workflows|triggers)/{_WEBHOOK}",
        "discord.com/api/ discordapp.com/api/": rf"(?:v\d\d?/)?webhooks/{_WEBHOOK}",
        "webhook.office.com/webhookb2/ outlook.office.com/webhook/ outlook.office365.com/webhook/": _WEBHOOK,
        "hooks.zapier.com/hooks/catch/": r"(?P<secret>\d{4,12}/[a-z0-9]{5,})",
        "open.feishu.cn/open-apis/bot/v2/hook/ events.pagerduty.com/integration/": _WEBHOOK,
        "api.telegram.org/bot": rf"(?P<secret>\d{{5,16}}:{_BASE64_URL}{{30,}})",
    },
    "model-key": {
        "sk-": f"(?:ant|proj|or|svcacct|service|admin|lf|None)-{_BASE64_URL}{{16,}}|{_ALNUM}{{20,}}",
        "hf_ api_org_ gsk_ r8_ xai- pplx- csk- tgp_v1_": f"{_ALNUM}{{30,}}",
        "nvapi- pcsk_ lsv2_pt_ lsv2_sk_ wandb_v1_ tvly-": f"{_BASE64_URL}{{30,}}",
    },
    "stripe-key": {"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_": f"{_ALNUM}{{16,}}"},
    "google-key": {
        "AIza": f"{_BASE64_URL}{{35,}}",
        "ya29.": rf"(?:[a-z]\.)?{_BASE64_URL}{{20,}}",
        "GOCSPX-": f"{_BASE64_URL}{{20,}}",
        "1//0": f"{_BASE64_URL}{{40,}}",
    },
    "registry-token": {
        "npm_ rubygems_ CLOJARS_": f"{_ALNUM}{{30,}}",
        "pypi-AgE": f"{_BASE64_URL}{{30,}}",
        "dckr_pat_ dckr_oat_": f"{_BASE64_URL}{{20,}}",
        "AKCp cmVmdGtu": f"{_ALNUM}{{55,}}",
        "cio": f"{_ALNUM}{{32}}{_ENDS}",
        "oy2": f"[a-z0-9]{{43}}{_ENDS}",
    },
    "service-token": {
        "SG.": rf"{_BASE64_URL}{{20,80}}\.{_BASE64_URL}{{20,}}",
        "hvs. hvb. hvr. tskey- sb_secret_ sq0atp- sq0csp-": f"{_BASE64_URL}{{22,}}",
        "dop_v1_ doo_v1_ dor_v1_ sntryu_ rootly_ slk_": f"{_HEX}{{64}}",
        "shpat_ shpca_ shppa_ shpss_ pul- sbp_ bkua_ squ_ sqp_ sqa_ shippo_live_ shippo_test_": f"{_HEX}{{32,}}",
        "dapi": rf"{_HEX}{{32}}(?:-\d)?{_ENDS}",
        "SK key-": f"[0-9a-f]{{32}}{_ENDS}",
        "lin_api_ lin_oauth_ ntn_ pnu_ phx_ apify_api_ rdme_ ico- p8e- sqco_ cfk_ cfut_ cfat_": f"{_ALNUM}{{32,}}",
        "vcp_ vci_ vca_ vcr_ vck_ nfp_ EZAK EZTK": f"{_ALNUM}{{36,}}",
        "aio_ odt_ jina_": f"{_ALNUM}{{28,}}",
        "secret_": f"{_ALNUM}{{43}}{_ENDS}",
        "glsa_ CCIPAT_ CCIPRJ_ CFPAT- figd_ figp_ tfp_ sgp_ PMAK- HRKU- fio-u- fo1_ tk-us-": f"{_BASE64_URL}{{36,}}",
        "xkeysib- xsmtpsib- pscale_tkn_ pscale_pw_ pscale_oauth_ FLWSECK- FLWSECK_TEST-": f"{_BASE64_URL}{{32,}}",
        "duffel_live_ duffel_test_ sha256~ pat-na1- pat-eu1- AVNS_": f"{_BASE64_URL}{{19,}}",
        "ATATT ATCTT ATBB BBDC- sntrys_ glc_ ops_eyJ eyJrIjoi fm1a_ fm1r_ fm2_": "[A-Za-z0-9+/=_-]{28,}",
        "NRAK- NRAA- NRII- NRIQ- NRRA-": f"{_BASE64_URL}{{25,}}",
        "LTAI": f"{_ALNUM}{{16,21}}{_ENDS}",
        "EAAA EAAB EAAC EAAG EAAM": f"{_ALNUM}{{56,}}(?![+/=])",
        "dp.": rf"(?:ct|pt|sa|scim|audit|st(?:\.[a-z0-9_-]{{2,35}})?)\.{_ALNUM}{{40,}}",
        "dt0c01. dt0s01.": rf"{_ALNUM}{{24}}\.{_ALNUM}{{64}}",
        "pat": rf"{_ALNUM}{{14}}\.{_HEX}{{64}}",
        "sk.eyJ": rf"{_BASE64_URL}{{20,400}}\.{_BASE64_URL}{{20,}}",
        "v1.0-": f"{_HEX}{{24}}-{_HEX}{{140,}}",
        "A3-": "[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}",
    },
    "age-key": {"AGE-SECRET-KEY-1": "[A-Z0-9]{50,}"},
    "private-key": {
        # "-----BEGIN " in Base64, and the start of each sort of private key, as in a kubeconfig.
        "LS0tLS1CRUdJTiB": f"(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI){_BASE64}{{40,}}{_MORE_LINES}",
        # The body of an OpenSSH key, without its first line.
        "b3BlbnNzaC1rZXktdjE": f"{_BASE64}{{20,}}{_MORE_LINES}",
        "PuTTY-User-Key-File-": rf"(?:(?!PuTTY-)[\s\S]){{0,4000}}?Private-Lines: \d{{1,3}}(?:\s|\\[nr]){{1,20}}"
        rf"(?P<secret>{_BASE64}{{16,}}(?:(?:\s|\\[nr]){{1,20}}(?!Private-MAC){_BASE64}{{4,}}(?![^\s\\\"']))*)",
    },
}
_PREFIXES = {
    prefix: (kind, rest)
    for kind, formats in _FORMATS.items()
    for prefixes, rest in formats.items()
    for prefix in prefixes.split()
}
# Formats without a fixed start: a literal that each holds, and the pattern of the word around it.
_INFIXES = {
    infix: pattern
    for infixes, pattern in {
        ".atlasv1.": rf"{_ALNUM}{{14}}\.atlasv1\.{_BASE64_URL}{{60,}}",  # Terraform Cloud
        "Q~": r"[A-Za-z0-9_~.-]{3}\dQ~[A-Za-z0-9_~.-]{30,33}[A-Za-z0-9_~-]",  # Microsoft Entra
        ":AA": rf"\d{{8,12}}:AA{_BASE64_URL}{{32,}}",  # Telegram
        "-us": rf"[0-9a-f]{{32}}-us\d\d?{_ENDS}",  # Mailchimp
        "NRAL": "[a-z0-9]{36}NRAL",  # New Relic
        "JQQJ99": rf"{_ALNUM}{{52}}JQQJ99{_ALNUM}{{26,}}",  # Azure
        # Many vendors name a key in this way. A `pk_` key is meant to be published.
        "_live_ _pat_ _sk_ _api_ _secret_": rf"(?!p[a-z]?k_)[a-z]{{2,12}}_(?:live|pat|sk|api|secret)_{_ALNUM}{{24,}}",
    }.items()
    for infix in infixes.split()
}
_SHORTEST_FORMAT = 15
_LONGEST_HEAD = 60

_JWT = (
    rf"eyJ{_BASE64_URL}{{8,}}+={{0,2}}\."
    rf"(?:e[wy]{_BASE64_URL}{{5,}}+={{0,2}}\.{_BASE64_URL}{{8,}}"
    rf"|{_BASE64_URL}*+\.{_BASE64_URL}{{12,}}+\.{_BASE64_URL}{{8,}}+\.{_BASE64_URL}{{16,}})"
)
_KEY_LABEL = r"[A-Z0-9 ]{0,30}(?:PRIVATE KEY|SECRET KEY|OpenVPN Static key)[A-Z1 ]{0,10}-{4,5}"
_KEY_LINES = rf"(?:(?:[\s\"'+,>#*]|\\{{1,2}}[nr]){{0,80}}{_BASE64}{{16,}})+"


def find(text: Text) -> Iterator[Secret]:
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
    if any(is_random(run[0]) for run in compiled(f"{_BASE64}{{12,}}").finditer(body)):
        return True
    return bool(compiled(f"{_BASE64}{{16,}}").fullmatch("".join(map(str.strip, body.replace("\\n", "").split("\n")))))


def _web_tokens(text: Text) -> Iterator[Secret]:
    end = 0
    for start, _ in occurrences(text.chars, ("eyJ",)):
        if start >= end and text.starts_word(start):
            if token := compiled(_JWT).match(text.chars, start):
                yield Secret(start, token.end(), "jwt")
            word = token or compiled(f"{_BASE64_URL}*").match(text.chars, start)
            end = word.end() if word else start


def _prefixed(text: Text) -> Iterator[Secret]:
    ends: dict[str, int] = {}
    for start, prefix in occurrences(text.chars, _PREFIXES):
        kind, pattern = _PREFIXES[prefix]
        if start < ends.get(prefix, 0) or not text.starts_word(start) or " " in text.after(start, _SHORTEST_FORMAT):
            continue
        if rest := compiled(pattern).match(text.chars, start + len(prefix)):
            ends[prefix] = rest.end()
            if not (is_filler(rest[rest.lastgroup or 0]) or _inside_base64(text, start)):
                yield Secret(rest.start("secret") if rest.lastgroup else start, rest.end(), kind)


def _inside_base64(text: Text, start: int) -> bool:
    """Return whether `start` follows a `+` or `/` within encoded data, where any short prefix turns up by chance."""
    before = text.before(start, 24)
    return before.endswith(("+", "/")) and bool(compiled(f"{_BASE64}{{24}}").match(before)) and is_random(before)


def _infixed(text: Text) -> Iterator[Secret]:
    end = 0
    for index, infix in occurrences(text.chars, _INFIXES):
        if index < end:
            continue
        head = compiled(f"{_ALNUM}*").match(text.before(index, _LONGEST_HEAD)[::-1])
        start = max(index - 4, 0) if infix == "Q~" else index - (head.end() if head else 0)
        # The letters of an escape, `\n` or `%3D`, are no part of the word.
        start += {"\\": 1, "%": 2}.get(text.before(start, 1), 0) if infix != "Q~" else 0
        if text.starts_word(start) and (token := compiled(_INFIXES[infix]).match(text.chars, start)):
            end = token.end()
            if is_random(token[0][-24:]):
                yield Secret(start, end, "service-token")
