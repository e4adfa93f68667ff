#!/usr/bin/python3
"""Builds a container image from files of this node, and pushes it to the site's registry.

Each program brings its shared libraries. An image without a base also gets busybox.
"""

import argparse
import hashlib
import io
import json
import re
import shlex
import subprocess
import tarfile
import tempfile
import urllib.request
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, Any

REGISTRY = "http://registry.internal:5000/v2"
TYPE = "application/vnd.oci.image"
# Some programs need the loader although ldd calls them static.
ALWAYS = ("/bin/busybox", "/lib64/ld-linux-x86-64.so.2", "/lib/x86_64-linux-gnu/libc.so.6", "/etc/passwd")
PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def call(method: str, url: str, body: bytes | IO[bytes] | None = None, **headers: str) -> Any:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(urllib.request.Request(url, body, named, method=method))


def upload(name: str, kind: str, file: IO[bytes]) -> dict[str, Any]:
    file.seek(0)
    digest = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"  # type: ignore[call-overload]
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    place = call("POST", f"{REGISTRY}/{name}/blobs/uploads/").headers["Location"]
    headers = {"Content_Length": str(size), "Content_Type": "application/octet-stream"}
    call("PUT", f"{place}&digest={digest}", file, **headers)
    return {"mediaType": f"{TYPE}.{kind}", "digest": digest, "size": size}


def with_links(path: Path) -> Iterator[Path]:
    """The path's folders, the links that it leads through, and its end."""
    here = Path("/")
    for at, part in enumerate(path.parts[1:], 2):
        here = here.parent if part == ".." else here / part
        yield here
        if here.is_symlink():
            yield from with_links(here.parent.joinpath(here.readlink(), *path.parts[at:]))
            return


def libraries(file: Path) -> list[Path]:
    with file.open("rb") as stream:
        if stream.read(4) != b"\x7fELF":
            return []
    listed = subprocess.run(["ldd", file], capture_output=True, text=True).stdout
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listed)]


def pack(layer: tarfile.TarFile, wanted: list[str], excluded: list[str]) -> None:
    members: dict[Path, Path] = {}
    for source, _, given in (item.partition("=") for item in wanted):
        top = Path(source).resolve(strict=True)
        members |= {path: path for path in ([] if given else with_links(Path(source).absolute()))}
        for file in (top, *(top.rglob("*") if top.is_dir() else ())):
            if not any(fnmatch(str(file), pattern) for pattern in excluded):
                members[Path(given or top) / file.relative_to(top)] = file
                needed = libraries(file) if file.is_file() and not file.is_symlink() else []
                members |= {path: path for library in needed for path in with_links(library)}
    for name, file in sorted(members.items()):
        if name.name:
            layer.add(file, str(name), recursive=False)


def add_busybox(layer: tarfile.TarFile) -> None:
    present = {Path(name).name for name in layer.getnames() if Path(name).parent.name in ("bin", "sbin")}
    for name in sorted({*subprocess.check_output(["busybox", "--list"], text=True).split()} - present):
        link = tarfile.TarInfo(f"usr/bin/{name}")
        link.type, link.linkname = tarfile.SYMTYPE, "busybox"
        layer.addfile(link)
    scratch = tarfile.TarInfo("tmp")
    scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
    layer.addfile(scratch)


def share(blobs: list[dict[str, Any]], source: str, name: str) -> None:
    for blob in blobs:
        call("POST", f"{REGISTRY}/{name}/blobs/uploads/?mount={blob['digest']}&from={source}")


def publish(name: str, tag: str, config: dict[str, Any], layers: list[dict[str, Any]]) -> None:
    kind = f"{TYPE}.manifest.v1+json"
    manifest = {"schemaVersion": 2, "mediaType": kind, "config": config, "layers": layers}
    call("PUT", f"{REGISTRY}/{name}/manifests/{tag}", json.dumps(manifest).encode(), Content_Type=kind)
    if "/" not in name:  # a pod that names only `busybox` pulls `library/busybox`
        share([config, *layers], name, f"library/{name}")
        publish(f"library/{name}", tag, config, layers)


def inherit(name: str, base: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the base image's layers and settings."""
    source, _, tag = base.partition(":")
    manifest = json.load(
        call("GET", f"{REGISTRY}/{source}/manifests/{tag}", Accept=f"{TYPE}.manifest.v1+json")
    )
    share(manifest["layers"], source, name)
    config = json.load(call("GET", f"{REGISTRY}/{source}/blobs/{manifest['config']['digest']}"))
    return manifest["layers"], config["config"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", metavar="NAME:TAG")
    parser.add_argument("files", nargs="*", metavar="PATH[=PATH_IN_IMAGE]")
    parser.add_argument("--base", metavar="NAME:TAG")
    parser.add_argument("--entrypoint", metavar="COMMAND")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--exclude", action="append", default=[], metavar="PATTERN")
    options = parser.parse_intermixed_args()
    name, _, tag = options.image.partition(":")
    layers, settings = inherit(name, options.base) if options.base else ([], {"Env": [PATH]})
    settings["Env"] += options.env
    if options.entrypoint:
        settings["Entrypoint"] = shlex.split(options.entrypoint)
    settings["Cmd"] = [] if "Entrypoint" in settings else ["sh"]
    # The layer is not compressed, because a lab has a fast network and few cores.
    with tempfile.TemporaryFile(dir="/var/tmp") as file:
        with tarfile.open(fileobj=file, mode="w") as layer:
            pack(layer, [*(() if options.base else ALWAYS), *options.files], options.exclude)
            if not options.base:
                add_busybox(layer)
        layers.append(upload(name, "layer.v1.tar", file))
    root = {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]}
    config = json.dumps({"architecture": "amd64", "os": "linux", "config": settings, "rootfs": root})
    publish(name, tag or "latest", upload(name, "config.v1+json", io.BytesIO(config.encode())), layers)


main()
