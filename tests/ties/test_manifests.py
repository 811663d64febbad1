import codecs
import json

import pytest
from anchorline.indexer.git.objects import TreeEntry
from anchorline.indexer.manifests import versions
from anchorline.indexer.manifests.reading import read_manifests

COMMIT = "ab12" * 10


class Tree:
    """A commit's files, without the cost of git."""

    def __init__(self, files):
        texts = {path: json.dumps(text, indent=2) if isinstance(text, dict) else text for path, text in files.items()}
        self.files = {path: text.encode() if isinstance(text, str) else text for path, text in texts.items()}

    def tree(self, commit):
        return {path: TreeEntry("100644", path) for path in self.files}

    def blob(self, blob):
        return self.files[blob]

    def blobs(self, blobs):
        return ((blob, self.files[blob]) for blob in blobs)


def said(files):
    """Each package, dependency and problem as a line."""
    found = read_manifests(Tree(files), "")
    lines = [
        f"{package.folder}: {'keeps' if package.private else 'publishes'} {package.name} {package.version}"
        for package in found.packages
        if package.name
    ]
    for need in (need for need in found.dependencies if not need.guessed):
        parts = {"": need.name, "as ": need.alias, "is ": need.required, "locked ": need.locked, "from ": need.source}
        lines.append(f"{need.folder}: " + " ".join(label + value for label, value in parts.items() if value))
    return {line.removeprefix(": ").strip() for line in lines} | {f"! {problem.path}" for problem in found.problems}


def pom(inner):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0">{inner}</project>'
    )


def artifact(tag, group, name, version=""):
    return f"<{tag}><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></{tag}>"


CASES = {
    "pep 621, groups and uv": (
        {
            "pyproject.toml": """# Café
[project]
name = "Shop_App"
version = "1.0"
dependencies = ["Money.Lib[fast] >= 2 ; python_version > '3'", "till", "tax", "inner",
  "ui @ git+https://bob:secret@git.example/Acme/ui.git@v1.2.0#subdirectory=py"]
optional-dependencies = { all = ["shop-app[x]", "extra"] }
[dependency-groups]
dev = ["checks", { include-group = "other" }]
[tool.uv.sources]
till = { git = "ssh://git@git.example/acme/till", branch = "main" }
tax = { path = "../tax" }
inner = { workspace = true }
""",
            "uv.lock": f"""version = 1
[[package]]
name = "money-lib"
version = "2.1"
source = {{ registry = "https://index.example/simple" }}
dependencies = [
    {{ name = "deep" }},
]
[[package]]
name = "deep"
version = "3"
[[package]]
name = "till"
version = "1"
source = {{ git = "ssh://git@git.example/acme/till?branch=main#{COMMIT}" }}
""",
        },
        {
            *("publishes shop-app 1.0", "money-lib is >=2 locked 2.1", "extra", "checks", "tax from ../tax"),
            "inner",
            *(f"till is main locked {COMMIT} from git.example/acme/till", "deep locked 3"),
            "ui is v1.2.0 from git.example/acme/ui",
        },
    ),
    "poetry": (
        {
            "pyproject.toml": """[tool.poetry]
name = "shop"
version = "1"
package-mode = false
dependencies = { python = "^3.11", Money = "^2.0", till = { git = "git@git.example:acme/till.git" } }
group.dev.dependencies.checks = [{ version = "1" }, { version = "2" }]
""",
            "poetry.lock": f"""[[package]]
name = "till"
version = "1.0"
[package.source]
type = "git"
url = "git@git.example:acme/till.git"
resolved_reference = "{COMMIT}"
""",
        },
        {"keeps shop 1", "money is ^2.0", "checks is 1 || 2", f"till locked {COMMIT} from git.example/acme/till"},
    ),
    "setuptools": (
        {
            "a/setup.cfg": "[metadata]\nname = A\nversion = attr: a.__version__\n[options]\ninstall_requires =\n"
            "  money>=1  # why\n[options.extras_require]\nx = till",
            "a/src/a/__init__.py": '__version__ = "3.1"',
            "b/setup.py": "import setuptools\nNAME = 'b'\nBASE = ['money<2']\n"
            "setuptools.setup(name=NAME, version=find(), install_requires=BASE + ['a'], extras_require={'x': ['tax']})",
        },
        {"a: publishes a 3.1", "a: money is >=1", "a: till", "b: publishes b", "b: money is <2", "b: tax"},
    ),
    "requirements": (
        {
            "requirements/base.in": "money>=1\n-c ../pins.txt\n-r more.list\ntill",
            "requirements/base.txt": "money==1.5 \\\n  --hash=sha256:00\n--index-url https://index.example\n-e .\n",
            "requirements/more.list": "-r base.in\n-e ../tax\n-e git+https://git.example/acme/ui#egg=UI",
            "pins.txt": "till==4\nunused==1",
            "tests/requirements.txt": "checks",
        },
        {"money is >=1 locked 1.5", "till locked 4", "from ../tax", "ui from git.example/acme/ui", "tests: checks"},
    ),
    "npm": (
        {
            "package.json": {"name": "root", "private": True, "workspaces": ["packages/*"]},
            "packages/ui/package.json": {"name": "@acme/ui", "version": "1.0.0"},
            "packages/built/package.json": {"name": "built", "private": True, "publishConfig": {"tag": "latest"}},
            "packages/app/package.json": {
                "dependencies": {"@acme/ui": "*", "cash": "npm:@acme/money@^2", "till": "acme/till#v1.0.0"},
                "devDependencies": {"tax": "file:../../../tax", "near": "file:../near", "own": "workspace:*"},
            },
            "package-lock.json": {
                "packages": {
                    "node_modules/cash": {"version": "1.0.0"},
                    "packages/app/node_modules/cash": {"version": "2.3.0"},
                    "node_modules/till": {"resolved": f"git+ssh://git@github.com/acme/till.git#{COMMIT}"},
                }
            },
        },
        {
            *("keeps root", "packages/ui: publishes @acme/ui 1.0.0", "packages/app: tax from ../tax"),
            "packages/built: publishes built",
            "packages/app: @acme/money as cash is ^2 locked 2.3.0",
            f"packages/app: till is v1.0.0 locked {COMMIT} from github.com/acme/till",
        },
    ),
    "yarn, pnpm and bun": (
        {
            "a/package.json": {"dependencies": {"money": "^1"}},
            "a/yarn.lock": '# yarn\n\n"money@^1", money@~1.2:\n  version "1.2.3"\n',
            "b/package.json": {"dependencies": {"money": "^1"}},
            "b/yarn.lock": '"money@npm:^1":\n  version: 1.4.0\n',
            "d/package.json": {"dependencies": {"money": "^1"}},
            "d/bun.lock": '{"packages": {"money": ["money@1.6.0", "", {}],},}',
            "c/app/package.json": {"dependencies": {"@acme/money": "catalog:"}},
            "c/pnpm-workspace.yaml": "catalog:\n  '@acme/money': ^1.1\n",
            "c/pnpm-lock.yaml": "importers:\n\n  app:\n    dependencies:\n      '@acme/money':\n"
            "        specifier: 'catalog:'\n        version: 1.5.0(peer@2.0.0)\n",
        },
        {
            "d: money is ^1 locked 1.6.0",
            "a: money is ^1 locked 1.2.3",
            "b: money is ^1 locked 1.4.0",
            "c/app: @acme/money is ^1.1 locked 1.5.0",
        },
    ),
    "go": (
        {
            "app/go.mod": """module git.example/acme/shop/v2
require git.example/acme/money v1.2.0 // indirect
require (
    "git.example/acme/till" v1.0.0
    git.example/acme/tax v0.0.0
    git.example/acme/near v0.0.0
)
replace git.example/acme/till v1.0.0 => git.example/bob/till v1.0.1
replace git.example/acme/near => ./near
""",
            "go.work": "use (\n ./app\n ../ui\n)\nreplace git.example/acme/tax => ../tax\n",
        },
        {
            *("app: publishes git.example/acme/shop/v2", "app: git.example/acme/money is v1.2.0", "from ../ui"),
            "app: git.example/bob/till as git.example/acme/till is v1.0.1",
            "app: git.example/acme/tax from ../tax",
        },
    ),
    "cargo": (
        {
            "Cargo.toml": """[workspace]
package.version = "0.3.0"
dependencies = { cash = { package = "money", version = "1" }, core = { path = "core" } }
[patch.crates-io]
tax = { git = "https://git.example/acme/tax" }
""",
            "app/Cargo.toml": """[package]
name = "app"
version.workspace = true
publish = false
[dependencies]
cash.workspace = true
core.workspace = true
[target.'cfg(unix)'.dev-dependencies]
tax = "2"
""",
            "Cargo.lock": '[[package]]\nname = "money"\nversion = "1.4.0"\n'
            '[[package]]\nname = "money"\nversion = "2.0.0"\n',
        },
        {"app: keeps app 0.3.0", "app: money as cash is 1 locked 1.4.0", "app: tax is 2 from git.example/acme/tax"},
    ),
    "maven": (
        {
            "pom.xml": pom(
                "<name>Caf&eacute;</name><groupId>com.acme</groupId><artifactId>parent</artifactId>"
                "<version>${revision}</version><properties><revision>2.0</revision><m.v>1.5</m.v></properties>"
                f"<dependencyManagement><dependencies>{artifact('dependency', 'com.acme', 'money', '${m.v}')}"
                f"{artifact('dependency', 'com.acme', 'unused', '1')}</dependencies></dependencyManagement>"
            ),
            "app/pom.xml": pom(
                f"{artifact('parent', 'com.acme', 'parent', '${revision}')}<artifactId>app</artifactId>"
                f"<dependencies>{artifact('dependency', '${project.groupId}', 'money')}</dependencies>"
            ),
        },
        {"publishes com.acme:parent 2.0", "app: publishes com.acme:app 2.0", "app: com.acme:money is 1.5"},
    ),
    "gradle": (
        {
            "settings.gradle": "rootProject.name = 'shop'\ninclude 'app'",
            "gradle.properties": "taxVersion=3.0",
            "build.gradle": """allprojects { group 'com.acme'; version = '1.0' }
dependencies {
    implementation "com.acme:tax:$taxVersion"
    testImplementation group: 'com.acme', name: 'checks',
        version: '2'
    // api 'com.acme:gone:1'
}""",
            "app/build.gradle.kts": """tasks.register("x") {
    group = "build"
}
dependencies {
    api(libs.acme.money)
    implementation(libs.bundles.all)
    implementation(project(":core"))
}""",
            "gradle/libs.versions.toml": """versions.money = "1.5"
bundles.all = ["till"]
[libraries]
acme-money = { module = "com.acme:money", version.ref = "money" }
till = "com.acme:till:4"
unused = "com.acme:unused:1"
""",
        },
        {
            *("publishes com.acme:shop 1.0", "com.acme:tax is 3.0", "com.acme:checks is 2"),
            *("app: publishes com.acme:app 1.0", "app: com.acme:money is 1.5", "app: com.acme:till is 4"),
        },
    ),
    "gradle, with a convention plugin and a catalog in its settings": (
        {
            "settings.gradle.kts": """dependencyResolutionManagement { versionCatalogs { create("libs") {
    version("m", "1.5")
    library("acme-money", "com.acme", "money").versionRef("m")
    library("till", "com.acme:till:4")
} } }""",
            "gradle.properties": "versions.tax=3",
            "app/gradle.lockfile": "com.acme:ui:2.1=compileClasspath",
            "buildSrc/src/main/kotlin/shared.gradle.kts": 'group = "com.acme"',
            "app/build.gradle.kts": """val ui = "com.acme:ui:2"
dependencies {
    api(rootProject.libs.acme.money)
    api(libs.till)
    api(ui)
    api("com.acme:tax:${property("versions.tax")}")
}""",
        },
        {
            "app: publishes com.acme:app",
            *(f"app: com.acme:{x}" for x in ("money is 1.5", "till is 4", "ui is 2 locked 2.1", "tax is 3")),
        },
    ),
    "manifests that do not count": (
        {
            f"{folder}/package.json": {"name": folder, "dependencies": {"money": "1"}}
            for folder in ("examples/a", "tests/a", "src/__fixtures__", "vendor/a", "node_modules/a", "packages/test")
        },
        {"packages/test: publishes packages/test", "packages/test: money is 1", "examples/a: money is 1"},
    ),
    "an example's package hides no dependency of the product": (
        {
            "package.json": {"dependencies": {"money": "1"}},
            "examples/money/package.json": {"name": "money"},
            "examples/till/package.json": {"dependencies": {"money": "*"}},
        },
        {"money is 1"},
    ),
    "archives, conda, and workspaces around the repository": (
        {
            "package.json": {"dependencies": {"money": "file:vendor/money-1.tgz", "till": "workspace:*"}},
            "environment.yml": "dependencies:\n  - python\n  - pip:\n    - tax>=1\n    - ui @ file:wheels/ui.whl",
            "go.mod": "module shop\nreplace git.example/acme/tax => ../tax",
        },
        {"money", "till", "tax is >=1", "ui", "publishes shop", "git.example/acme/tax from ../tax"},
    ),
    "gradle, with constants in classes and a project outside": (
        {
            "settings.gradle": "include ':m'\nproject(':m').projectDir = new File('../till')",
            "build.gradle.kts": 'group = "com.acme"\ndependencies { api(Libs.Money.core)\n api(Libs.tax) }',
            "buildSrc/src/main/kotlin/Libs.kt": """object Versions { const val tax = "3" }
object Libs {
    object Money { const val version = "1.5"; const val core = "com.acme:money:$version" }
    object Unused { const val core = "com.acme:unused:1" }
    const val tax = "com.acme:tax:${Versions.tax}"
}""",
        },
        {"publishes com.acme:", "com.acme:money is 1.5", "com.acme:tax is 3", "from ../till"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_manifests_are_read_however_they_are_saved(name):
    files, expected = CASES[name]
    assert said(files) == expected
    texts = {path: content.decode() for path, content in Tree(files).files.items()}
    assert (
        said({path: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() for path, text in texts.items()}) == expected
    )
    assert said({path: text.encode("utf-16") for path, text in texts.items()}) == expected


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("pyproject.toml", "[project"),
        ("setup.py", "print 'old'"),
        ("setup.cfg", "name"),
        ("requirements.txt", "<<<<<<< HEAD"),
        ("package.json", "[" * 100_000),
        ("package.json", '{"dependencies": ["till"]}'),
        ("pyproject.toml", "project.dependencies = 'till'"),
        ("go.mod", "require (\n"),
        ("Cargo.toml", b"\0\1"),
        ("pom.xml", '<!DOCTYPE a [<!ENTITY b "c">]><project/>'),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_manifest_is_named_and_loses_nothing_else(path, content):
    assert said({path: content, "a/requirements.txt": "money"}) == {f"! {path}", "a: money"}


def test_the_names_in_a_broken_pom_or_setting_are_kept():
    text = f"<project>{artifact('parent', 'com.acme', 'all')}<artifactId>shop</artifactId><dependencies>"
    files = {"pom.xml": text + artifact("dependency", "com.acme", "money"), ".anchorline.toml": 'depends_on = ["tax"'}
    found = read_manifests(Tree(files), "")
    assert [package.name for package in found.packages] == ["com.acme:shop"]
    assert ("com.acme:money", True) in [(need.name, need.guessed) for need in found.dependencies]
    assert found.added == ("tax",)


@pytest.mark.parametrize(
    ("ecosystem", "required", "admitted", "refused"),
    [
        ("python", ">=2,<3", "2.1.dev0", "3.0"),
        ("python", "~=1.4", "1.9", "2"),
        ("python", "^1.2 || 3.*", "3.1", "2.0"),
        ("npm", "^0.2.3", "0.2.9", "0.3.0"),
        ("npm", "~1.2", "1.2.9", "1.3.0"),
        ("npm", "1.2.3", "1.2.3", "1.2.3-rc.1"),
        ("npm", "1.x || >= 3 <4", "3.9.0", "4.0.0"),
        ("npm", "1.2 - 2.3", "2.3.9", "2.4.0"),
        ("cargo", "1.2.3", "1.9.0", "1.2.2"),
        ("cargo", "0.2", "0.2.5", "0.3.0"),
        ("cargo", "=1.2.3", "1.2.3", "1.2.4"),
        ("go", "v2.0.0+incompatible", "v2.0.0", "v2.0.0+3"),
        ("maven", "1.5", "1.5.0", "1.5-SNAPSHOT"),
        ("maven", "(,1.0],[1.2,2)", "1.9", "2.0"),
        ("maven", "1.+", "1.7", "10.0"),
    ],
)
def test_requirements_follow_their_ecosystem(ecosystem, required, admitted, refused):
    assert [versions.admits(ecosystem, required, version) for version in (admitted, refused)] == [True, False]
    assert versions.admits(ecosystem, "latest", admitted) is None
