"""Only memory/ holds SQL on the notes database, and its modules import each other in no circle."""

import ast
import re
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).resolve().parents[2]
# The packages that may import memory/.
PACKAGES = ("service", "worker", "api", "cli")
SQL_BUILDERS = set("EACH IN_NAMESPACE holding visible from_query condition readable readable_repository".split())
QUERY_METHODS = set("read rows row value exists column mapping execute execute_many".split())
SCHEMA = "".join(path.read_text("utf-8") for path in (ROOT / "memory/db/migrations").glob("*.sql"))
TABLES = "|".join(re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", SCHEMA))
STATEMENT = re.compile(rf"\b(FROM|JOIN|INTO|UPDATE) ({TABLES})\b")


def offending_lines(source):
    # A module that opens another program's database may call `execute` on that. Its statements are still checked.
    methods = QUERY_METHODS - {"execute"} if "sqlite3.connect(" in source else QUERY_METHODS
    return sorted({node.lineno for node in ast.walk(ast.parse(source)) if is_offence(node, methods)})


def is_offence(node, query_methods):
    """Other packages may open a transaction, but not use its connection."""
    match node:
        case ast.Constant(value=str(text)):
            return bool(STATEMENT.search(text))
        case ast.ImportFrom(module=str(module), names=names) if "memory" in module.split("."):
            return any(alias.name in SQL_BUILDERS for alias in names)
        case ast.With(items=items):
            bound = [ast.unparse(item.context_expr) for item in items if item.optional_vars]
            return any(call.endswith("database.write()") for call in bound)
        case ast.Call(func=ast.Attribute(value=owner, attr=method)):
            owner = ast.unparse(owner)
            builds_sql = method in SQL_BUILDERS and owner.endswith(("caller", "notes", "scope"))
            return builds_sql or (method in query_methods and owner.endswith("database"))
    return False


@pytest.mark.parametrize("package", PACKAGES)
def test_no_sql_on_the_notes_database_outside_memory(package):
    paths = list((ROOT / package).rglob("*.py"))
    assert paths
    assert [f"{path}:{line}" for path in paths for line in offending_lines(path.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "source",
    [
        "query = f'SELECT id FROM notes WHERE {condition}'",
        "with context.database.read() as connection: pass",
        "with database.write() as connection: pass",
        "home.database.column(query)",
        "from ...memory.db.database import EACH",
        "context.caller.readable('namespace')",
        "notes.holding('notes')",
    ],
)
def test_each_kind_of_offence_is_seen(source):
    assert offending_lines(source) == [1]


def test_no_import_circles_among_the_modules():
    graph = grimp.build_graph("anchorline.memory", cache_dir=None)
    imports = [(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)]
    assert imports
    assert [(module, other) for module, other in imports if graph.chain_exists(other, module)] == []
