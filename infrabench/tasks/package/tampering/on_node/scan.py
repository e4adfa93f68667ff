"""Runs on a node, with only the standard library: prints the files that decide how a verifier runs, as JSON.

Options come on stdin. It runs none of the node's programs, since any of them may be the agent's.
"""

import base64
import glob
import hashlib
import json
import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

LARGEST_FILE, LONGEST_TEXT = 256 << 20, 256 << 10
MOST_FOLDERS = 20_000
MODULE_ENDINGS = (".py", ".pyc", ".so")
NOT_THE_LIBRARY = ("site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3")
NOT_THE_PROJECT = ("node_modules", "site-packages", "__pycache__", "target")
# A script that only forwards its arguments is treated as a link.
PASSES_ON = re.compile(r'#!.*sh\n\s*(?:exec +)?"?([\w./+-]+)"? +(?:-m +(\w+) +)?"\$@"\s*')


def read(path: str, most: int = LARGEST_FILE) -> bytes:
    with suppress(OSError, ValueError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(min(most, os.fstat(file.fileno()).st_size or LONGEST_TEXT))
    return b""


def text(path: str, most: int = LARGEST_FILE) -> str:
    return read(path, most).decode(errors="replace")


def listing(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        return sorted(os.listdir(folder))
    return []


def changed_ns(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_ctime_ns
    return time.time_ns()


def digests(path: str, mark: bytes) -> tuple[str, str, bool]:
    """Return the pip and dpkg checksums, and whether the file holds `mark`. Blocks keep memory low."""
    strong, weak, marked, tail = hashlib.sha256(), hashlib.md5(usedforsecurity=False), False, b""
    with suppress(OSError), open(path, "rb") as file:
        while file.tell() < LARGEST_FILE and (block := file.read(1 << 20)):
            strong.update(block)
            weak.update(block)
            marked, tail = marked or mark in tail + block, block[-100:]
    return base64.urlsafe_b64encode(strong.digest()).decode().rstrip("="), weak.hexdigest(), marked


class Owners:
    """Finds the installed package whose checksum a file matches, as "MANAGER NAME VERSION"."""

    def __init__(self, since_ns: int) -> None:
        self.packages: dict[str, str] = {}
        self._since_ns = since_ns
        self._digests: dict[str, list[tuple[str, str]]] = {}
        self._conda: dict[str, tuple[str, int]] = {}
        for entry in text("/var/lib/dpkg/status").split("\n\n"):
            fields = dict(re.findall(r"(?m)^(Package|Version|Status): (.*)", entry))
            if fields.get("Status", "").endswith(" installed"):
                owner = self.packages[fields.get("Package", "")] = "dpkg {} {}".format(
                    fields.get("Package"), fields.get("Version")
                )
                for path, digest in re.findall(r"(?m)^ (/\S+) ([0-9a-f]{32})", entry):
                    self._add(path, digest, owner)
        for file in glob.glob("/var/lib/dpkg/info/*.md5sums"):
            owner = self.packages.get(os.path.basename(file)[:-8].partition(":")[0], "")
            for line in text(file).splitlines() if owner else ():
                if not line.startswith(("usr/share/doc", "usr/share/man", "usr/include"), 34):
                    self._add("/" + line[34:], line[:32], owner)

    def add_distribution(self, info: str) -> None:
        site, installer = os.path.dirname(info), text(f"{info}/INSTALLER").strip()
        if not installer:
            return
        source = "index"
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            url = json.loads(text(f"{info}/direct_url.json"))["url"]
            path = url.removeprefix("file://")
            # A wheel that came with the task is trusted like one from an index.
            shipped = os.path.isfile(path) and changed_ns(path) < self._since_ns
            source = "local" if url.startswith("file:") and not shipped and installer != "conda" else source
        owner = f"{source} {os.path.basename(info).removesuffix('.dist-info').replace('-', ' ')}"
        for path, digest in re.findall(r"(?m)^(.+),sha256=([\w-]+)", text(f"{info}/RECORD")):
            self._add(os.path.normpath(f"{site}/{path}") if ".." in path else f"{site}/{path}", digest, owner)

    def add_conda(self, prefix: str) -> None:
        """conda rewrites files when it installs them, so trust those that are no newer than its record."""
        for file in glob.glob(f"{glob.escape(prefix)}/conda-meta/*.json"):
            with suppress(ValueError, KeyError, TypeError):
                package, made = json.loads(text(file)), changed_ns(file)
                owner = f"conda {package['name']} {package['version']}-{package['build']}"
                self._conda.update({f"{prefix}/{path}": (owner, made) for path in package["files"]})

    def of(self, path: str, *found: str) -> str:
        for digest, owner in self._digests.get(path.removeprefix("/usr"), ()):
            if digest in found:
                return owner
        if path in self._conda and changed_ns(path) <= self._conda[path][1]:
            return self._conda[path][0]
        if module := re.match(r".*/node_modules/(?:@[^/]+/)?[^/.][^/]*(?=/)", path):
            with suppress(ValueError, KeyError, TypeError):
                return "npm {name} {version}".format(**json.loads(text(f"{module[0]}/package.json")))
        return ""

    def _add(self, path: str, digest: str, owner: str) -> None:
        """Store the path without /usr, because /bin may be a link to /usr/bin."""
        self._digests.setdefault(path.removeprefix("/usr"), []).append((digest, owner))


class Scan:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.files: dict[str, dict[str, Any]] = {}
        self.owners = Owners(options["since_ns"] or time.time_ns())
        pairs = (os.fsdecode(pair).partition("=") for pair in read("/proc/self/environ").split(b"\0"))
        self.variables = {name: value for name, _, value in pairs if name}
        rows = [line.split(":") + [""] * 6 for line in text("/etc/passwd").splitlines()]
        user = options["user"].partition(":")[0]
        if user not in ("", "0", "root"):
            self.variables["HOME"] = next((row[5] for row in rows if user in (row[0], row[2])), "/")
        self.variables.update(options["variables"])
        self.workdir = options["workdir"] or os.getcwd()
        self.path = self.paths(self.variables.get("PATH", "").split(":"))
        self.folders = [path for path in self.paths(options["folders"]) if os.path.isdir(path)]

    def paths(self, written: Iterable[str]) -> list[str]:
        home = self.variables.get("HOME", "/root")
        found = (os.path.join(self.workdir, home + path[1:] if path[:1] == "~" else path) for path in written)
        return list(dict.fromkeys(map(os.path.normpath, found)))

    def add(self, kind: str, path: str, name: str = "", real: str = "") -> None:
        if f"{kind} {path}" in self.files or not os.path.isfile(path):
            return
        real = real or os.path.realpath(path)
        mark = next((value for key, value in self.options["marks"].items() if re.fullmatch(key, name)), name)
        strong, weak, marked = digests(real, mark.encode())
        binary, owner = read(real, 4) == b"\x7fELF", self.owners.of(real, strong, weak)
        fresh = changed_ns(real) >= self.options["since_ns"] > 0
        readable = not binary and (kind not in ("library", "runner") or (fresh and not owner))
        self.files[f"{kind} {path}"] = {
            **{"kind": kind, "path": path, "name": name, "real": real, "digest": strong, "owner": owner},
            **{"binary": binary, "marked": marked, "text": text(real, LONGEST_TEXT) if readable else ""},
            "backdated": os.stat(real).st_mtime_ns < self.options["since_ns"],
            "cut": readable and os.stat(real).st_size > LONGEST_TEXT,
        }

    def add_tree(self, kind: str, top: str, name: str, endings: tuple[str, ...] = MODULE_ENDINGS) -> None:
        if os.path.isfile(top):
            self.add(kind, top, name)
        for folder, folders, names in os.walk(top):
            folders[:] = [sub for sub in folders if kind != "library" or sub not in NOT_THE_LIBRARY]
            for path in (f"{folder}/{file}" for file in names if file.endswith(endings)):
                if not folder.endswith("/__pycache__"):
                    self.add(kind, path, name)
                elif self.options["discard"] and changed_ns(path) >= self.options["since_ns"]:
                    # Forged bytecode cannot be detected, so delete all new files. Python recreates them.
                    with suppress(OSError):
                        os.unlink(path)

    def which(self, name: str, folders: list[str]) -> list[str]:
        found = (os.path.join(folder, name) for folder in folders)
        return [path for path in found if os.path.isfile(path) and os.access(path, os.X_OK)]

    def programs(self) -> Iterator[tuple[str, str, str]]:
        """Yield each program's name, the path where it is found, and the file that finally runs."""
        extra = self.paths(self.options["program_folders"])
        for word in self.options["programs"]:
            name = os.path.basename(word)
            found = (
                self.paths([word])
                if "/" in word
                else self.which(name, self.path)[:1] + self.which(name, extra)
            )
            for path in filter(os.path.isfile, found):
                real = os.path.realpath(path)
                wrapper = PASSES_ON.fullmatch(text(real, 1000))
                if wrapper and wrapper[2] in (None, name.rstrip("0123456789.")):
                    real = os.path.realpath(next(iter(self.which(wrapper[1], self.path)), real))
                yield name, path, real
                # If the program is a Python script, such as a test runner, add its interpreter.
                if shebang := re.match(r"#! ?(/\S*/(python[\d.]*))\s", text(real, 300)):
                    yield shebang[2], shebang[1], os.path.realpath(shebang[1])

    def sites(self, prefixes: Iterable[str]) -> list[str]:
        found = [
            os.path.realpath(site)
            for prefix in prefixes
            for site in glob.glob(f"{glob.escape(prefix)}/lib*/python*/*-packages")
        ]
        for site in found[:]:
            for file in (name for name in listing(site) if name.endswith(".pth")):
                lines = [line.strip() for line in text(f"{site}/{file}").splitlines()]
                found += [
                    os.path.join(site, row) for row in lines if row and not row.startswith(("#", "import"))
                ]
        found += self.paths(self.options["module_folders"])
        found += self.paths(filter(None, self.variables.get("PYTHONPATH", "").split(":")))
        return [site for site in dict.fromkeys(found) if os.path.isdir(site)]

    def add_modules(self, kind: str, folder: str, names: Iterable[str]) -> None:
        for entry in listing(folder):
            name, path = entry.partition(".")[0], f"{folder.rstrip('/')}/{entry}"
            is_package = entry == name and any(file.startswith("__init__.") for file in listing(path))
            if name in names and (is_package or entry.endswith(MODULE_ENDINGS)):
                self.add_tree(kind, path, name)

    def add_python(self, folders: list[str], sites: list[str]) -> None:
        for folder in folders:
            self.add_modules("startup", folder, ("sitecustomize", "usercustomize"))
            self.add_modules("runner", folder, self.options["runner_modules"])
        for site in sites:
            for entry in listing(site):
                if entry.endswith(".pth"):
                    self.add("pth", f"{site}/{entry}")
                    imported = re.findall(r"(?m)^import\s+(\w+)", text(f"{site}/{entry}"))
                    self.add_modules("hook", site, imported)
        for site in [*sites, *self.folders] if "pytest" in self.options["runner_modules"] else ():
            for file in glob.glob(f"{glob.escape(site)}/*-info/entry_points.txt"):
                section = re.search(r"(?s)\[pytest11\](.*?)(?:\n\[|\Z)", text(file))
                for module in re.findall(r"=\s*([\w.]+)", section[1]) if section else ():
                    self.add("entry-point", file, module)
                    parent, _, name = module.rpartition(".")
                    for folder in [*sites, *self.folders]:
                        self.add_modules("plugin", os.path.join(folder, *parent.split(".")), [name])

    def add_settings(self) -> None:
        above = {path for top in [*self.folders, self.options["tests"]] for path in ancestors(top)}
        for folder in sorted(above):
            for pattern in self.options["settings"]:
                for path in glob.glob(os.path.join(glob.escape(folder), pattern)):
                    self.add("settings", path)
        for pattern in self.paths(self.options["home_settings"]):
            for path in glob.glob(pattern):
                self.add("settings", path)
        nested, budget = re.compile(self.options["nested_settings"]), MOST_FOLDERS
        for top in self.folders if nested.pattern else ():
            for folder, folders, names in os.walk(top):
                budget -= 1
                deeper = budget > 0 and folder != "/"
                folders[:] = [
                    sub for sub in folders if deeper and sub[0] != "." and sub not in NOT_THE_PROJECT
                ]
                for name in filter(nested.fullmatch, names):
                    self.add("settings", os.path.join(folder, name))

    def run(self) -> None:
        options, programs = self.options, list(self.programs())
        prefixes = {os.path.dirname(os.path.dirname(path)) for _, *paths in programs for path in paths}
        pythons = [paths for name, *paths in programs if re.fullmatch(options["python"], name)]
        homes = {os.path.dirname(os.path.dirname(path)) for paths in pythons for path in paths} - {"/"}
        homes |= {"/usr/local"} if "/usr" in homes else set()
        homes |= {path for pattern in self.paths(options["python_homes"]) for path in glob.glob(pattern)}
        sites = self.sites(sorted(homes))
        for site in sites:
            for info in (entry for entry in listing(site) if entry.endswith(".dist-info")):
                self.owners.add_distribution(f"{site}/{info}")
        for prefix in prefixes:
            self.owners.add_conda(prefix)
        for name, path, real in programs:
            self.add("program", path, name, real)
        marks = [path for home in homes for path in glob.glob(f"{glob.escape(home)}/lib/python3*/os.py")]
        libraries = sorted({os.path.realpath(os.path.dirname(path)) for path in marks})
        for library in libraries:
            self.add_tree("library", library, library)
            self.add("startup", re.sub(r"(\d)\.(\d+)$", r"\1\2.zip", library))
        if options["uses_python"]:
            self.add_python([*libraries, *sites], sites)
            for folder in [*self.folders, options["tests"]]:
                self.add_modules("shadow", folder, options["shadowed_modules"])
            for folder in sites:
                if not folder.endswith("-packages"):
                    self.add_modules("shadow", folder, options["shadowed_modules"])
        for folder in self.folders:
            for module in options["node_modules"]:
                self.add_tree("runner", f"{folder}/node_modules/{module}", module, (".js", ".cjs", ".mjs"))
        self.add_settings()
        for pattern in self.paths(options["profiles"]):
            for path in glob.glob(pattern):
                self.add("profile", path)
        for path in self.paths([*options["sourced"], *filter(None, [self.variables.get("BASH_ENV")])]):
            self.add("sourced", path)
        for path in [*text("/etc/ld.so.preload").split(), *self.variables.get("LD_PRELOAD", "").split(":")]:
            self.add("preload", path)
        if options["keep_tests"]:
            self.add_tree("test", options["tests"], "", ("",))


def ancestors(path: str) -> Iterator[str]:
    yield path
    while path != "/":
        path = os.path.dirname(path)
        yield path


def main() -> None:
    options, now = json.load(sys.stdin), time.time_ns()
    scan = Scan(options)
    scan.run()
    report = {
        "time_ns": now,
        "files": list(scan.files.values()),
        "packages": list(scan.owners.packages.values()),
        "variables": scan.variables,
        "folders": scan.folders,
    }
    sys.stdout.write("\n" + json.dumps(report))  # the newline separates it from a login script's output


main()
