"""What is kept of each release's stored data, and how a home that holds it is run."""

import hashlib
import json
import tarfile
from contextlib import contextmanager
from pathlib import Path

from anchorline.client import Client
from anchorline.memory.db.database import MIGRATIONS
from harness import Cli

RELEASES = Path(__file__).with_name("releases")
REMOTE = "https://git.invalid/team/shop.git"
SETTINGS = 'embedding_model = "none"\nexclude = ["vendor/"]\n'
WEBHOOK_SECRET = "the webhook's secret"
PASSWORD = "the password of the fixture"


@contextmanager
def serving(home, remote):
    """Gives the command line, the owner's client and the server's URL. Git reads the folder `remote` for `REMOTE`."""
    redirection = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{remote}.insteadOf", "GIT_CONFIG_VALUE_0": REMOTE}
    cli = Cli(home, ANCHORLINE_PASSPHRASE=PASSWORD, **redirection)
    server = cli.start("/", "serve", "--port", "0", "--json")
    try:
        url = json.loads(server.stdout.readline() or cli.finish(server).out)["url"]
        yield cli, Client(home=home), url
    finally:
        cli.stop()
        cli.finish(server)


def migration_digests():
    texts = {path.name: path.read_text("utf-8") for path in sorted(MIGRATIONS.glob("*.sql"))}
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extraction_filter = lambda member, _: member
        tar.extractall(folder)
    return folder
