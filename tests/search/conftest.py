import pytest
from anchorline.core.settings import Settings
from anchorline.service.context import RequestContext
from anchorline.service.home import Home


@pytest.fixture
def model():
    """Only the tests that override this pay for one."""
    return "none"


@pytest.fixture
def service(tmp_path, shared_pool, model):
    variables = {"HOME": str(tmp_path / "service-home"), "PRECISE": "false", "EMBEDDING_MODEL": model}
    home = Home(Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()}), shared_pool)
    yield RequestContext(home)
    home.close()


@pytest.fixture
def found(call):
    """Each result as `path` or `path:Symbol`."""

    def search(repo, query, **fields):
        results = call("search", repo, query=query, **fields)["results"]
        return [one["path"] + (f":{one['symbol']['qualified']}" if one["symbol"] else "") for one in results]

    return search


@pytest.fixture
def store_path(service):
    return lambda: next(service.home.path.glob("derived/*/search.sqlite"))
