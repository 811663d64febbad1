"""The aliases of bundlers, test runners and frameworks, from their configuration or by their conventions."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from msgspec import Struct

from ...linking.interfaces import Part
from ...linking.layout import folder_of, folders_above, join
from ...linking.memo import memoized
from .configs import Config, from_root, read_config
from .manifests import PACKAGE, inside, mapped

_SCRIPTS = (".js", ".ts", ".mjs", ".mts", ".cjs")
_TOOLS = "vite vitest nuxt svelte astro webpack rspack rsbuild rollup vue next craco babel jest".split()
_CONFIGS = (
    *(f"{tool}.config{suffix}" for tool, suffix in product(_TOOLS, _SCRIPTS)),
    *(f"webpack.{variant}.js" for variant in ("common", "base", "dev", "prod", "mix")),
    *("build/webpack.base.conf.js", "config/webpack.config.js", "config-overrides.js"),
    *(".babelrc", ".babelrc.js", ".babelrc.json", "babel.config.json", "jest.config.json", PACKAGE),
)
_TELLING_WORDS = ("alias", "Alias", "moduleNameMapper", "module-resolver", "modulePaths", "moduleDirectories")
_MOST_CONFIGS = 32
# Where each prefix leads in a package that does not configure it, the likeliest first.
_CONVENTIONS = {
    "@": ("src", "app", "", "resources/js"),
    "~": ("src", "app", ""),
    "@@": ("",),
    "~~": ("",),
    "$lib": ("src/lib",),
    "#shared": ("shared",),
}
_NUXT_IMPORTS = ("composables", "utils", "stores")
_SHARED_IMPORTS = ("shared/utils", "shared/types")


class NuxtLayout(Struct, frozen=True):
    """The folders of a package from which names are imported automatically."""

    imports: tuple[str, ...]
    server_imports: tuple[str, ...] = ()
    server: tuple[str, ...] = ()
    """The folder of the server's code, with a slash at its end."""
    components: tuple[str, ...] = ()
    """The folders of components, with a slash at their end."""


class Bundlers(Part):
    """The paths that a specifier may stand for, apart from those that TypeScript and Node know."""

    def aliased(self, specifier: str, folder: str) -> Iterator[str]:
        """Yield the paths that configured aliases give, from the nearest package outwards."""
        for package in self._packages_above(folder):
            configs = self._configs(package).values()
            for aliases in (*(config.aliases for config in configs), *(config.test_aliases for config in configs)):
                yield from (join("", path) or "" for path in mapped(aliases, specifier))

    def by_convention(self, specifier: str, folder: str) -> Iterator[str]:
        """Yield the paths under the nearest package's roots of modules, or under the usual meaning of a prefix."""
        package = self._packages_above(folder)[0]
        prefix, _, rest = specifier.partition("/")
        if prefix in _CONVENTIONS:
            configured = self._listed(package, {"$lib": "lib", "@": "srcDir", "~": "srcDir"}.get(prefix, ""))
            roots = [*configured, *(join(package, usual) for usual in _CONVENTIONS[prefix])]
        else:
            options = ("modules", "modulePaths", "moduleDirectories")
            roots, rest = [root for option in options for root in self._listed(package, option)], specifier
            roots += self._listed(package, "root", "babel")
        yield from filter(None, (join(root or "", rest) for root in roots))

    @memoized
    def nuxt_layout(self, folder: str) -> NuxtLayout | None:
        """Return where the code in `folder` gets names from that it does not import, if it gets any."""
        package = self._packages_above(folder)[0]
        configs = self._configs(package)
        written = [path for config in configs.values() for path in config.lists.get("dirs", ())]
        if not any(path.startswith(inside(package, "nuxt.config")) for path in configs):
            folders = tuple(filter(None, (from_root(path, package) for path in written)))
            return NuxtLayout(folders) if folders else None
        sources = self._listed(package, "srcDir") or [inside(package, "app"), package]
        names = (*_NUXT_IMPORTS, *(path.removeprefix("~/").removeprefix("@/") for path in written))
        shared = tuple(inside(package, name) for name in _SHARED_IMPORTS)
        folders = filter(None, (from_root(name, source) for source in sources for name in names))
        servers = [inside(source, "server") for source in (package, *sources)]
        return NuxtLayout(
            imports=tuple(folder for folder in (*folders, *shared) if "*" in folder or self.project.has_folder(folder)),
            server_imports=(*(f"{server}/utils/*" for server in servers), *shared),
            server=tuple(f"{server}/" for server in servers),
            components=tuple(inside(source, "components/") for source in sources),
        )

    def _listed(self, package: str, option: str, tool: str = "") -> list[str]:
        """Return the folders under an option, in the configuration of one tool or of any."""
        configs = (config for path, config in self._configs(package).items() if tool in path.rpartition("/")[2])
        folders = (from_root(written, package) for config in configs for written in config.lists.get(option, ()))
        return [folder for folder in folders if folder is not None and "node_modules" not in folder]

    @memoized
    def _packages_above(self, folder: str) -> tuple[str, ...]:
        """Return the folders of the packages around `folder`, nearest first. The root always counts as one."""
        above = folders_above(f"{folder}/")
        return tuple(package for package in above if not package or self.project.has_file(inside(package, PACKAGE)))

    @memoized
    def _configs(self, package: str) -> dict[str, Config]:
        """Return a package's configuration files by path, with the files that they load aliases from."""
        paths = [path for path in (inside(package, name) for name in _CONFIGS) if self.project.has_file(path)]
        own, configs = len(paths), {}
        for index, path in enumerate(paths):
            text = self.project.text(path) or ""
            is_optional = index >= own or path.endswith(PACKAGE)
            if is_optional and not any(word in text for word in _TELLING_WORDS):
                continue
            configs[path] = read_config(text, path, package)
            for specifier in configs[path].imports:
                loaded = join(folder_of(path), specifier)
                found = filter(self.project.has_file, (f"{loaded}{suffix}" for suffix in ("", *_SCRIPTS)))
                if (further := next(found, None)) and further not in paths and len(paths) < _MOST_CONFIGS:
                    paths.append(further)
        return configs
