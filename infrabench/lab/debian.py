"""The base image: a minimal Debian, made from packages."""

import os
import platform
import stat
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest
from infrabench.lab import cache, host
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note

SUITES = {12: "bookworm", 13: "trixie"}
# Only the virtual rack has hosts with another.
SUITE = SUITES[12]
# Root on a container node is this user on the host: above systemd's ranges and any usual /etc/subuid.
ID_BASE = 1_900_000_000
ID_COUNT = 65536
PROXY_FILE = "etc/apt/apt.conf.d/90build-proxy"

_RECIPE = paths.PLAYBOOKS / "image"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def base_image(note: Note, suite: str = SUITE) -> Path:
    """Return a folder whose `root` is the file tree, with the owners shifted into the nodes' id range."""

    def build(lab: Lab, product: Path) -> None:
        host.require_space(1500, "building the base image")
        note(f"building the base image from Debian {suite} packages (once, about a minute)")
        root = product / "root"
        _bootstrap(lab, root, suite)
        shift_owners(root)

    key = digest(suite, platform.machine(), ID_BASE, _RECIPE)
    return cache.obtain("base", key, LabRecord("base image"), build, note, f"Debian {suite}")


def apt_files(suite: str = SUITE) -> dict[str, tuple[str, int]]:
    """The controller's apt mirror and proxy, for a build. They may hold a login, so no image keeps them."""
    files = {PROXY_FILE: (proxy_settings(), 0o644)}
    if listed := sources(suite):
        files["etc/apt/sources.list"] = (listed, 0o644)
    return files


def _bootstrap(lab: Lab, root: Path, suite: str) -> None:
    packages = (_RECIPE / "packages.txt").read_text().split()
    proxy = lab.private / "proxy.conf"
    proxy.write_text(proxy_settings())
    listed = sources(suite)
    lab.run(
        [
            # In these namespaces, mmdebstrap's mounts and processes end when it ends, even if it is killed.
            *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
            *("mmdebstrap", "--mode=root", "--variant=minbase", f"--include={','.join(packages)}"),
            *(f"--keyring={_KEYRING}", f"--aptopt={proxy}", "--dpkgopt=./dpkg.cfg"),
            '--customize-hook=sh ./customize.sh "$1"',
            suite,
            root,
            *(["-"] if listed else []),
        ],
        stdin=listed,
        cwd=_RECIPE,
        seconds=3600,
    )


def sources(suite: str = SUITE) -> str:
    """The apt sources of $INFRABENCH_DEBIAN_MIRROR or the controller. "" means mmdebstrap's default."""
    if mirror := os.environ.get("INFRABENCH_DEBIAN_MIRROR"):
        return f"deb {mirror} {suite} main\n"
    suites = {"Debian": suite, "Debian-Security": f"{suite}-security"}
    listing = host.run(["apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)"], check=False)
    found: dict[str, str] = {}
    for label, _, uri in (line.rpartition(" ") for line in listing.splitlines()):
        if label in suites and uri.startswith("http"):
            found.setdefault(label, uri)
    if "Debian" not in found:
        return ""
    return "".join(f"deb {uri} {suites[label]} main\n" for label, uri in found.items())


def sources_without_login() -> str:
    """The apt sources that a node may keep."""
    listed = sources()
    return listed if listed and "@" not in listed else f"deb http://deb.debian.org/debian {SUITE} main\n"


def proxy_settings() -> str:
    lines = host.run(["apt-config", "dump"], check=False).splitlines()
    settings = [
        line for line in lines if line.lower().startswith("acquire::http") and "::proxy" in line.lower()
    ]
    for scheme in ("http", "https"):
        if proxy := os.environ.get(f"{scheme}_proxy"):
            settings.insert(0, f'Acquire::{scheme}::Proxy "{proxy}";')
    return "".join(f"{line}\n" for line in [*settings, 'Acquire::Retries "3";'])


def shift_owners(root: Path) -> None:
    entries = [root, *(Path(top, name) for top, folders, files in os.walk(root) for name in folders + files)]
    for path in entries:
        status = path.lstat()
        if status.st_uid >= ID_BASE:  # a hard link, shifted under its other name
            continue
        os.lchown(path, *(min(number, ID_COUNT - 2) + ID_BASE for number in (status.st_uid, status.st_gid)))
        if status.st_mode & (stat.S_ISUID | stat.S_ISGID):  # chown has cleared them
            path.chmod(stat.S_IMODE(status.st_mode))
