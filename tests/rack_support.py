"""The virtual rack, reached as its owner would: by the files that `rack up` wrote."""

import os
import shlex
import subprocess
from pathlib import Path

import yaml
from support import cli

HOSTS = ("r1", "r2", "r3")
# Its boot, and every file that a lab or a lease would touch first.
_STATE = (
    "cat /proc/sys/kernel/random/boot_id; hostname; "
    "find /etc /root /var/lib/lab-lease /var/lib/dpkg/status -printf '%p %C@\\n' 2>/dev/null | sort"
)


class Rack:
    def __init__(self, folder, home):
        self.folder = folder
        self.home = home
        (lab,) = (home / "labs").iterdir()
        # A controller started with this is on the site's own networks.
        self.inside = ("nsenter", f"--net=/run/netns/ib-{lab.name}")
        self.hosts = self._read()["all"]["children"]["infrabench_nodes"]["hosts"]
        self.passwords = [host["bmc_password"] for host in self.hosts.values()]

    def command(self, verb, *words):
        cli("rack", verb, self.folder, *words, env=os.environ | {"INFRABENCH_HOME": str(self.home)})

    def inventory(self, hosts=None, **variables):
        """Writes hosts.yml, and returns the options for it. `variables` are the group's."""
        data = self._read()
        group = data["all"]["children"]["infrabench_nodes"]
        group["vars"] |= {"reimage_playbook": str(self.folder / "reimage.yml")} | variables
        for name, own in (hosts or {}).items():
            group["hosts"][name] = group["hosts"].get(name, {}) | own
        Path("hosts.yml").write_text(yaml.safe_dump(data, sort_keys=False))
        return ("--backend=metal", "-i", "hosts.yml")

    def ssh(self, host, command, check=True):
        argv = [
            "ssh",
            "-F",
            self.folder / "ssh_config",
            "-oConnectTimeout=5",
            self.hosts[host]["ansible_host"],
        ]
        line = shlex.join(["sudo", "sh", "-c", command])
        done = subprocess.run([*argv, line], input="", capture_output=True, text=True, timeout=120)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def state(self):
        return [self.ssh(host, _STATE) for host in HOSTS]

    def _read(self):
        return yaml.safe_load((self.folder / "inventory.yml").read_text())
