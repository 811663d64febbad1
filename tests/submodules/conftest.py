import pytest
from git_server import serving
from submodule_harness import HOST, LIBRARY, pin


@pytest.fixture
def library(make_repo):
    """It is not beside the host, where it would be read without being checked out."""
    return make_repo("team/libs/library", LIBRARY)


@pytest.fixture
def host(make_repo, library):
    """A checkout that pins the library as lib/, and has not checked it out."""
    host = make_repo("team/shop", HOST)
    pin(host, library.head)
    return host


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as server:
        yield server
