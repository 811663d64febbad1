import pytest
from team_harness import drain

SHOP = {"sums.py": "def tally(rows):\n    return sum(rows)\n", "till.py": "from sums import tally\n"}


@pytest.fixture
def shop(make_repo):
    """A checkout that stands for the remote itself."""
    return make_repo(files=SHOP)


@pytest.fixture
def add_caller():
    """Commits a function that calls `tally`, and gives the commit."""

    def commit(repo, name):
        return repo.commit({f"{name}.py": f"from sums import tally\n\ndef {name}(rows):\n    return tally(rows)\n"})

    return commit


@pytest.fixture
def watch(call, service):
    """Adds a repository to the service in this process, and waits for its jobs."""

    def add(url, name="shop", **fields):
        added = call("add_repository", url=url, name=name, **{"poll_seconds": 0} | fields)
        drain(service.home)
        return added

    return add


@pytest.fixture
def fetch(service):
    """What a webhook or a poll sets off."""
    from anchorline.memory.repositories import repositories
    from anchorline.service.jobs import enqueue

    def run(name="shop"):
        enqueue(service.home, "fetch", repositories.named(service.database, name))
        drain(service.home)

    return run


@pytest.fixture
def indexed(call):
    return lambda name="shop": {row["name"]: row["branches"] for row in call("list_repositories")["repositories"]}[name]
