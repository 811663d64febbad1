import pytest
from note_harness import Notes, mail, send


@pytest.fixture
def shop(make_repo):
    return make_repo(files=mail(send()) | {"README.md": "A shop.\n"})


@pytest.fixture
def notes(call, shop):
    return Notes(call, shop)
