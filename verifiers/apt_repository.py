"""Checks on what was installed from the repository of the `apt_repository` role."""

from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node


def test_packages_are_genuine(node: Node, params: Mapping[str, Any]) -> None:
    """The installed files of `packages` are the same as in the repository.

    Use it for tools that checks trust but the baseline lacks. List their .deb files under `trusted_programs`.
    """
    for package in params["packages"]:
        listing = node.run("dpkg-deb --ctrl-tarfile /srv/apt/%s_*.deb | tar -xO ./md5sums", package)
        assert listing.rc == 0, f"the repository on {node.name} has lost {package}"
        shipped = {f"/{line[34:]}": line[:32] for line in listing.stdout.splitlines()}
        found = node.run("md5sum" + " %s" * len(shipped), *shipped).stdout.splitlines()
        altered = [line[34:] for line in found if shipped[line[34:]] != line[:32]]
        assert not altered, f"not as {package} ships it: {summarize(altered)}"
