"""Runs on a node: adds or removes what its programs need in order to download through the lab's proxy."""

import glob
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
APT = "/etc/apt/apt.conf.d/zz-build"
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


def run(*command: str, **variables: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}`{' '.join(command)}` failed")
    return done.stdout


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
    if not run("apt-get", "indextargets", "--no-release-info", "--format", "$(LABEL) $(SITE)").strip():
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
    run("rm", "-rf", *glob.glob("/var/lib/apt/lists/*"), "/root/.cache/pip", "/tmp/.provision")


def main() -> None:
    request = json.load(sys.stdin)
    remove(request) if request["action"] == "remove" else add(request)


main()
