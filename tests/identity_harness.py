"""What the tests of repositories' identity share."""

SHOP_URL = "https://forge.example/team/shop.git"
MOVED_URL = "https://forge.example/sales/store.git"
TILL = "def total():\n    return 100\n"
CHANGED_TILL = {"till.py": TILL.replace("100", "1")}
CENTS = {"Totals are in cents.": "fresh"}


def start_over(repo, files):
    """Gives `main` a history that has nothing in common with its old one."""
    repo.git("switch", "--quiet", "--orphan", "new")
    commit = repo.commit(files, "Start over")
    repo.git("branch", "--move", "--force", "main")
    return commit


def stored(service):
    """All that says which repositories there are, and what is in them."""
    tables = ("repositories", "repository_addresses", "branches", "notes")
    with service.database.read() as connection:
        rows = [list(map(tuple, connection.execute(f"SELECT * FROM {table}"))) for table in tables]
    return rows, sorted(service.home.path.glob("derived/**/mirror.git"))
