"""Imports reach a library's source however the library and its user are laid out."""

import json

HEAT = "export function heat() {}\n"
# By the package's name: what its manifest adds, and its files, of which the first has the function.
PACKAGES = {
    "script": ({"scripts": {"prepare": "bundle src/oven.ts"}}, {"src/oven.ts": HEAT, "src/main.ts": HEAT}),
    "vite": ({}, {"lib/oven.ts": HEAT, "vite.config.ts": 'export default { lib: { entry: "lib/oven.ts" } };\n'}),
    "angular": ({"main": None}, {"src/public-api.ts": HEAT}),
    "source": (
        {"main": "made/hot.js"},
        {"source/hot.ts": HEAT, "tsconfig.json": '{"compilerOptions": {"outDir": "made"}}'},
    ),
    "lib": ({"main": "dist/hot.js"}, {"lib/hot.ts": HEAT}),
    "tracked": ({"main": "dist/bundle.js"}, {"src/index.ts": HEAT, "dist/bundle.js": HEAT}),
}


def callees(call, user, symbol):
    return sorted(row["path"] for row in call("callees", user, symbol=symbol)["elsewhere"] if row["certain"])


def test_an_npm_import_leads_to_the_source_of_what_the_manifest_names(call, make_repo):
    files, imports = {}, ""
    for name, (fields, sources) in PACKAGES.items():
        files[f"{name}/package.json"] = json.dumps({"name": name, "main": "dist/index.js"} | fields)
        files |= {f"{name}/{path}": text for path, text in sources.items()}
        imports += f'import * as {name} from "{name}";\n'
    call("index", make_repo("ovens", files))
    manifest = json.dumps({"dependencies": dict.fromkeys(PACKAGES, "1")})
    body = "".join(f"  {name}.heat();\n" for name in PACKAGES)
    shop = make_repo("shop", {"package.json": manifest, "a.ts": f"{imports}function warm() {{\n{body}}}\n"})
    call("index", shop)
    assert callees(call, shop, "warm") == sorted(f"{name}/{next(iter(files))}" for name, (_, files) in PACKAGES.items())


def test_a_python_module_that_is_named_after_a_library_hides_it_only_in_a_source_root(call, make_repo):
    heat, warm = "def heat(): ...\n", "from ovens import heat\ndef warm(): heat()\n"
    call("index", make_repo("ovens", {"pyproject.toml": '[project]\nname = "ovens"\n', "ovens/__init__.py": heat}))
    files = {"shop/plugins/ovens.py": warm, "tool/src/ovens.py": heat, "tool/src/a.py": warm}
    shop = make_repo("shop", files | {"requirements.txt": "ovens\n"})
    call("index", shop)
    assert callees(call, shop, "shop/plugins/ovens.py:2") == ["ovens/__init__.py"]
    assert callees(call, shop, "tool/src/a.py:2") == []


def test_a_user_never_calls_the_variant_that_a_crate_has_for_its_own_tests(call, make_repo):
    conditions = ("not(all(loom, test))", "all(loom, test)", "test", "any(test, fuzzing)")
    variants = "".join(f"#[cfg({condition})] pub fn heat() {{}}\n" for condition in conditions)
    call("index", make_repo("ovens", {"Cargo.toml": '[package]\nname = "ovens"\n', "src/lib.rs": variants}))
    manifest = '[package]\nname = "shop"\n[dependencies]\novens = "1"\n'
    shop = make_repo("shop", {"Cargo.toml": manifest, "src/lib.rs": "fn warm() { ovens::heat(); }\n"})
    call("index", shop)
    assert sorted(row["line"] for row in call("callees", shop, symbol="warm")["elsewhere"]) == [1, 4]


def test_an_npm_import_reaches_the_variant_for_each_platform(call, make_repo):
    formats = {"import": "./web.mjs", "require": "./web.cjs"}
    exports = {"./hot": {"types": "./node.d.ts", "node": "./node.js", "browser": formats, "default": "./any.js"}}
    files = dict.fromkeys(("node.js", "web.mjs", "web.cjs", "any.js"), HEAT)
    call("index", make_repo("ovens", files | {"package.json": json.dumps({"name": "ovens", "exports": exports})}))
    code = 'import * as hot from "ovens/hot";\nimport { heat } from "ovens/hot";\n'
    code += "function warm() { hot.heat(); }\nfunction bake() { heat(); }\n"
    shop = make_repo("shop", {"package.json": '{"dependencies": {"ovens": "1"}}', "a.js": code})
    call("index", shop)
    assert callees(call, shop, "warm") == callees(call, shop, "bake") == ["any.js", "node.js", "web.mjs"]


def test_a_python_import_follows_the_folders_that_a_manifest_names(call, make_repo):
    # By the module's name: the manifest, what it adds, and the module's file.
    layouts = {
        "a": ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "code"}', "code/a.py"),
        "b": ("pyproject.toml", '[tool.setuptools.package-dir]\nb = "code"', "code/__init__.py"),
        "c": ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["code"]', "code/c/__init__.py"),
        "d": ("pyproject.toml", '[tool.poetry]\npackages = [{include = "d", from = "code"}]', "code/d/__init__.py"),
        "e": ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["code/e"]', "code/e/__init__.py"),
        "f": ("setup.cfg", "[options]\npackage_dir =\n    = code\n", "code/f.py"),
        "g": ("setup.py", 'setup(package_dir={"": "code"})', "code/g.py"),
    }
    files = {}
    for name, (manifest, text, module) in layouts.items():
        files |= {
            f"{name}-x/pyproject.toml": f'[project]\nname = "{name}-x"\n',
            f"{name}-x/{module}": "def heat(): ...",
        }
        files[f"{name}-x/{manifest}"] = files.get(f"{name}-x/{manifest}", "") + text
    call("index", make_repo("ovens", files))
    code = f"import {', '.join(layouts)}\ndef warm():\n" + "".join(f"    {name}.heat()\n" for name in layouts)
    shop = make_repo("shop", {"requirements.txt": "".join(f"{name}-x\n" for name in layouts), "shop.py": code})
    call("index", shop)
    assert callees(call, shop, "warm") == [f"{name}-x/{module}" for name, (_, _, module) in layouts.items()]
