"""The user's options for task packages, from a command line or a campaign file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.lab.egress.rules import ANY_HOST
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import AS_WRITTEN, PackageOptions
from infrabench.tasks.package.builds import DOCKERFILE
from infrabench.tasks.package.dockerfile import same_image
from infrabench.tasks.package.model import BASE, Package
from infrabench.tasks.package.network import HOST

KEYS = ("image", "stack", "max_memory_mb", "allow_egress", "verify_after_reboot", "settle", "reward")


def parse(values: Mapping[str, Any], base: Path = Path()) -> tuple[PackageOptions, Path | None]:
    """Return the options, and the cloud image that a plain `--image FILE` names."""
    images: dict[str, str] = {}
    plain = []
    for word in values.get("image") or ():
        source, equals, to = (part.strip() for part in word.partition("="))
        if not equals or (base / word).is_file():
            plain.append(base / Path(word).expanduser())
        elif not source or not to:
            raise InputError(f"--image: cannot use {word[:80]!r}; write FROM=TO, as in ubuntu:24.04={BASE}")
        elif any(same_image(source, earlier) for earlier in images):
            raise InputError(f"--image: {source[:80]} is replaced twice; keep one")
        else:
            file = base / Path(to).expanduser()
            images[source] = (
                to.lower()
                if to.lower() in (BASE, DOCKERFILE)
                else str(file.absolute())
                if file.is_file()
                else to
            )
    if len(plain) > 1:
        raise InputError("--image: VMs start from one cloud image; name one file")
    hosts = [part.strip().lower() for word in values.get("allow_egress") or () for part in word.split(",")]
    if bad := [host for host in hosts if host != ANY_HOST and not HOST.fullmatch(host)]:
        raise InputError(
            f"--allow-egress: cannot use {bad[0][:80]!r}; write HOST, HOST:PORT, *.DOMAIN, a range, or '*'"
        )
    cap, settle = values.get("max_memory_mb"), values.get("settle")
    if settle is not None and not 0 <= settle <= 86400:
        raise InputError("--settle: write seconds, from 0 to 86400")
    package_options = PackageOptions(
        images,
        stack.lower() if (stack := values.get("stack")) else None,
        int(cap) if cap else None,
        tuple(dict.fromkeys(hosts)),
        bool(values.get("verify_after_reboot")),
        None if settle is None else float(settle),
        values.get("reward") or None,
    )
    return package_options, plain[0] if plain else None


def require_used(package_options: PackageOptions, scenarios: Sequence[Scenario]) -> None:
    """Refuse an option that has no effect. It is a mistake, and the result would wrongly list it."""
    packages = [scenario.details for scenario in scenarios if isinstance(scenario.details, Package)]
    if not packages and package_options != AS_WRITTEN:
        key = next(key for key, value in vars(package_options).items() if value != getattr(AS_WRITTEN, key))
        option = {"images": "image FROM=TO", "settle_s": "settle"}.get(key, key.replace("_", "-"))
        raise InputError(f"--{option}: only a task package takes it; leave it out")
    named = {image for package in packages for image in package.images}
    for source in package_options.images:
        if not any(same_image(source, image) for image in named):
            raise InputError(f"--image: no task here starts from {source[:80]!r}; {suggest(source, named)}")
    if package_options.stack and all(package.main for package in packages):
        raise InputError("--stack: a docker task has no setup.sh for it to replace; use --image FROM=TO")
