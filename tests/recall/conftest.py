from datetime import UTC, datetime

import pytest
from anchorline.core.settings import Settings
from anchorline.memory.notes import writing
from anchorline.memory.notes.notes import Actor
from anchorline.memory.notes.writing import Draft
from anchorline.service.context import RequestContext
from anchorline.service.home import Home


@pytest.fixture
def variables():
    """Only the tests that override this pay for a model."""
    return {"EMBEDDING_MODEL": "none"}


@pytest.fixture
def start(tmp_path, shared_pool):
    """Starts a service on the test's home, after stopping the one before it."""
    running = []

    def start_service(**variables):
        if running:
            running.pop().close()
        variables |= {"HOME": str(tmp_path / "service-home"), "PRECISE": "false"}
        settings = Settings({f"ANCHORLINE_{name}": str(value) for name, value in variables.items()})
        running.append(Home(settings, shared_pool))
        return RequestContext(running[0])

    yield start_service
    running.pop().close()


@pytest.fixture
def service(start, variables):
    return start(**variables)


@pytest.fixture
def save(service):
    def save_note(text, namespace="default", author="ada", at=None, **fields):
        at = datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp() if isinstance(at, str) else at
        return writing.save(
            service.database, Draft(text=text, namespace=namespace, at=at, **fields), Actor(author)
        ).note

    return save_note


@pytest.fixture
def texts(call):
    return lambda query, **fields: [result["text"] for result in call("recall", query=query, **fields)["results"]]
