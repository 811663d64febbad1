"""Makes up secrets, and puts them in the places where people leave them."""

from __future__ import annotations

import base64
import random
import string
import uuid
from collections.abc import Iterator
from typing import NamedTuple


class Sample(NamedTuple):
    group: str
    text: str
    secret: str


_ALNUM = string.ascii_letters + string.digits
_HEX = "0123456789abcdef"
_WORDS = "amber falcon winter harbor tiger maple rocket violet copper meadow dragon sunset pepper monkey orbit".split()
# The prefix, alphabet and length of some vendors' keys.
_FORMATS = (
    ("ghp_", _ALNUM, 36),
    ("github_pat_", _ALNUM + "_", 82),
    ("glpat-", _ALNUM + "-_", 20),
    ("AKIA", string.ascii_uppercase + "234567", 16),
    ("AIza", _ALNUM + "-_", 35),
    ("sk-ant-api03-", _ALNUM + "-_", 95),
    ("sk-proj-", _ALNUM + "-_", 120),
    ("hf_", string.ascii_letters, 34),
    ("sk_live_", _ALNUM, 24),
    ("xoxb-", string.digits + "-", 40),
    ("npm_", _ALNUM, 36),
    ("dop_v1_", _HEX, 64),
    ("dapi", _HEX, 32),
    ("lin_api_", _ALNUM, 40),
    ("hvs.", _ALNUM + "-_", 90),
)
# In each place, § stands for the secret.
_ANYWHERE = ("§", "Deploy with § for now.", "client = Client('§')", "(see `§`)", '{"out": "ok\\n§\\n"}', "| ci | § |")
_SURE_PASSWORD_PLACES = (
    "DB_PASSWORD=§",
    "export PGPASSWORD='§'",
    "environment:\n  MYSQL_ROOT_PASSWORD: §\n  TZ: UTC",
    "database:\n  user: shop\n  password: §\n",
    '{"user": "shop", "password": "§"}',
    'smtpPass = "§"',
    "spring.datasource.password=§",
    "[client]\nuser = shop\npassword = §\n",
    "<password>§</password>",
    '<add key="DbPassword" value="§"/>',
    "- name: DB_PASSWORD\n  value: §",
    "define('DB_PASSWORD', '§');",
    "mysql -h db -u root -p§ shop",
    "curl -s -u deploy:§ https://ci.internal/job",
    "tool sync --password=§ --verbose",
    "sshpass -p '§' ssh deploy@host",
    "redis-cli -h cache -a § ping",
    "docker login -u ci -p § registry.internal",
    "htpasswd -b users.txt ada §",
    "machine api.internal login ada password §",
    "db.internal:5432:shop:app:§",
    "CREATE USER app IDENTIFIED BY '§';",
    "ALTER ROLE app WITH PASSWORD '§';",
    "postgres://app:§@db.internal:5432/shop",
    "Server=db;Database=shop;User Id=sa;Password=§;Encrypt=true",
    "| Host | User | Password |\n|---|---|---|\n| db | app | § |",
)
_LOOSE_PASSWORD_PLACES = (
    "The password is §.",
    "The staging password for admin is § until Friday",
    "I changed the Wi-Fi password to § yesterday",
    "**Password:** §",
    "user: ada, password: §",
    "| Password | § |",
    "Log in as admin / § on staging",
    "connect with password `§`",
)
_KEY_PLACES = (
    "API_KEY=§",
    "SECRET_KEY_BASE=§",
    "aws_secret_access_key = §",
    'clientSecret: "§",',
    "token: §",
    "//registry.npmjs.org/:_authToken=§",
    'curl -H "X-Api-Key: §" https://api.internal',
    "Authorization: Bearer §",
    "Cookie: theme=dark; sid=§",
    "https://api.internal/v1/items?limit=5&access_token=§&page=2",
    "https://files.internal/a.zip?se=2030-01-01&sig=§",
    "tool login --token §",
    "AccountName=shop;AccountKey=§;EndpointSuffix=core.windows.net",
    "The API key for billing is §, rotate it in May.",
    "| Webhook secret | `§` |",
    'const MAILGUN_KEY: &str = "§";',
)


def generated(count: int, seed: int) -> Iterator[Sample]:
    """Yield `count` samples, the same ones for the same seed."""
    dice = random.Random(seed)
    groups = (
        ("Generated: vendors' keys, anywhere", _vendor_key, _ANYWHERE),
        ("Generated: keys of no known format", _key, _KEY_PLACES),
        ("Generated: random passwords", _random_password, _SURE_PASSWORD_PLACES + _LOOSE_PASSWORD_PLACES),
        ("Generated: people's passwords, in settings and commands", _human_password, _SURE_PASSWORD_PLACES),
        ("Generated: people's passwords, in prose", _human_password, _LOOSE_PASSWORD_PLACES),
    )
    for number in range(count):
        group, make, places = groups[number % len(groups)]
        secret = make(dice)
        yield Sample(group, dice.choice(places).replace("§", secret), secret)


def _chars(dice: random.Random, alphabet: str, length: int) -> str:
    return "".join(dice.choices(alphabet, k=length))


def _vendor_key(dice: random.Random) -> str:
    prefix, alphabet, length = dice.choice(_FORMATS)
    return prefix + _chars(dice, alphabet, length)


def _key(dice: random.Random) -> str:
    return dice.choice(
        (
            _chars(dice, _HEX, dice.choice((32, 40, 64))),
            _chars(dice, _ALNUM, dice.randint(16, 48)),
            _chars(dice, string.ascii_lowercase + string.digits, dice.randint(20, 32)),
            base64.b64encode(dice.randbytes(dice.choice((24, 30, 32, 64)))).decode(),
            base64.urlsafe_b64encode(dice.randbytes(32)).decode().rstrip("="),
            str(uuid.UUID(int=dice.getrandbits(128), version=4)),
        )
    )


def _random_password(dice: random.Random) -> str:
    return _chars(
        dice, dice.choice((_ALNUM, _ALNUM + "!@#$%^&*-_+", _ALNUM + "!#$%&()*+,-./:;=?@[]^_{}~")), dice.randint(10, 24)
    )


def _human_password(dice: random.Random) -> str:
    first, second, third = dice.sample(_WORDS, 3)
    return dice.choice(
        (
            f"{first}{dice.randint(1, 999)}",
            f"{first.title()}{dice.randint(2015, 2030)}!",
            f"{first.title()}{second.title()}{dice.choice('#@$_')}{dice.randint(1, 99)}",
            (first + second).translate(str.maketrans("aeo", "430")),
            f"{first}-{second}-{dice.randint(10, 99)}",
            f"{first}-{second}-{third}",
            first + second,
        )
    )
