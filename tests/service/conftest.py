import json

import pytest
from harness import Cli


@pytest.fixture(scope="session")
def served_cli(tmp_path_factory):
    """A `Cli` whose home is held by `anchorline serve`, which listens at `.url`."""
    cli = Cli(tmp_path_factory.mktemp("served"))
    server = cli.start("/", "serve", "--port", "0", "--json")
    cli.url = json.loads(server.stdout.readline())["url"]
    yield cli
    cli.stop()
    cli.finish(server)
