from dataclasses import replace

import pytest
from anchorline.core.code import FileRole, SkipReason
from language_fixtures import Project

CODE = "def f(): ...\n"


def test_patterns_come_from_the_repository_and_the_server(tmp_path):
    project = Project(tmp_path)
    project.source = replace(project.source, exclude=("secret/",))
    settings = '\ufeffexclude = ["old/", "!secret/"]\r\nvendored = ["extern/"]\r\n'
    paths = ["src/build/plan.py", "old/a.py", "secret/a.py", "extern/a.py", "api_pb2.py", "tests/test_a.py"]
    files = project.index(project.commit({".anchorline.toml": settings} | dict.fromkeys(paths, CODE))).files
    assert [files[path].skipped or files[path].role for path in paths] == [
        FileRole.SOURCE,
        SkipReason.EXCLUDED,
        SkipReason.EXCLUDED,
        FileRole.VENDORED,
        FileRole.GENERATED,
        FileRole.TEST,
    ]
    assert files["extern/a.py"].symbols[1].name == "f"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("exclude = [", "not valid TOML"), ('exclud = ["a"]', "no setting called"), ('exclude = "a"', "must be a list")],
)
def test_faulty_settings_are_named_and_fail_nothing(tmp_path, settings, cause):
    project = Project(tmp_path)
    files = project.index(project.commit({".anchorline.toml": settings, "a.py": CODE})).files
    assert cause in files[".anchorline.toml"].problem
    assert files["a.py"].skipped is None
