import pytest
from fault_harness import FILES, InProcess


@pytest.fixture
def shop(make_repo):
    return make_repo("shop", FILES)


@pytest.fixture
def home(tmp_path, shared_pool):
    opened = InProcess(tmp_path / "home", shared_pool)
    yield opened
    opened.home.close()
