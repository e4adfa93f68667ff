"""Runs on a node: adds or removes what its programs need in order to download through the lab's proxy."""

import json
import os
import re
import subprocess
import sys
from typing import Any

# Every SSH login reads this file. Roles edit /etc/environment, but they leave this one alone.
LOGIN_ENVIRONMENT = "/etc/security/pam_env.conf"
SUDOERS = "/etc/sudoers.d/zz-build"
SOURCES = "/etc/apt/sources.list.d/zz-build.list"
# A cloud image lists its distribution's mirror in one of these. Our images list none.
OWN_SOURCES = (
    "/etc/apt/sources.list",
    *(f"/etc/apt/sources.list.d/{n}.sources" for n in ("debian", "ubuntu")),
)
APT = "/etc/apt/apt.conf.d/zz-build"
LISTS = "/var/lib/apt/lists"
AUTHORITIES = "/usr/local/share/ca-certificates/zz-build.crt"
# Ansible finds `ansible_default_ipv4` by asking the kernel for the route to this address. It sends nothing.
PROBED_ADDRESS = "8.8.8.8/32"
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


def read(path: str) -> str:
    with open(path, errors="surrogateescape") as file:
        return file.read()


def write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", errors="surrogateescape") as file:
        file.write(text)


def run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}`{' '.join(command)}` failed")


def login_lines(request: dict[str, Any]) -> list[str]:
    return [f"{name} DEFAULT={value}\n" for name, value in request["environment"].items()]


def add(request: dict[str, Any]) -> None:
    write(LOGIN_ENVIRONMENT, "".join(login_lines(request)) + read(LOGIN_ENVIRONMENT))
    write(SUDOERS, f'Defaults env_keep += "{" ".join(request["environment"])}"\nDefaults !syslog\n')
    os.chmod(SUDOERS, 0o440)
    run("ip", "route", "replace", PROBED_ADDRESS, "via", request["gateway"])
    known = read(request["environment"]["SSL_CERT_FILE"])
    if unknown := [pem for pem in CERTIFICATE.findall(request["authorities"]) if pem not in known]:
        write(AUTHORITIES, "\n".join(unknown) + "\n")
        run("update-ca-certificates")
    write(APT, 'Acquire::Retries "3";\nAcquire::Languages "none";\n')
    if not any(
        re.search(r"^(deb|Types:) ", read(path), re.M) for path in filter(os.path.exists, OWN_SOURCES)
    ):
        write(SOURCES, request["sources"])
    # Many roles install a package without `update_cache`. If this fails, a role that needs apt says so.
    subprocess.run(["apt-get", "update"], capture_output=True, env=os.environ | request["environment"])


def remove(request: dict[str, Any]) -> None:
    added = login_lines(request)
    lines = read(LOGIN_ENVIRONMENT).splitlines(keepends=True)
    write(LOGIN_ENVIRONMENT, "".join(line for line in lines if line not in added))
    subprocess.run(["ip", "route", "delete", PROBED_ADDRESS], capture_output=True)  # a reboot removes it too
    trusted_more = os.path.exists(AUTHORITIES)
    if ours := list(filter(os.path.exists, (SUDOERS, SOURCES, APT, AUTHORITIES))):
        run("shred", "--iterations=1", "--remove", *ours)  # the mirror's URL may hold a login
    if trusted_more:
        run("update-ca-certificates", "--fresh")
    run("apt-get", "clean")
    in_the_lab = {"", *request["environment"]["no_proxy"].split(",")}
    lists = [f"{LISTS}/{name}" for name in os.listdir(LISTS) if re.split("[_:]", name)[0] not in in_the_lab]
    run("rm", "-rf", *lists, "/root/.cache/pip")


def main() -> None:
    request = json.load(sys.stdin)
    remove(request) if request["action"] == "remove" else add(request)


main()
