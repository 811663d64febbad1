import pytest
from anchorline.api.service import Service
from anchorline.core.settings import Settings
from anchorline.worker.workspace import Workspace


@pytest.fixture
def model():
    """Only the tests that override this pay for one."""
    return "none"


@pytest.fixture
def service(tmp_path, shared_pool, model):
    variables = {"HOME": str(tmp_path / "service-home"), "PRECISE": "false", "EMBEDDING_MODEL": model}
    workspace = Workspace(Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()}), shared_pool)
    yield Service(workspace)
    workspace.close()


@pytest.fixture
def found(call):
    """Each result as `path` or `path:Symbol`."""

    def search(repo, query, **fields):
        results = call("search", repo, query=query, **fields)["results"]
        return [one["path"] + (f":{one['symbol']['qualified']}" if one["symbol"] else "") for one in results]

    return search


@pytest.fixture
def store_path(service):
    return lambda: next(service.workspace.home.glob("derived/*/search.sqlite"))
