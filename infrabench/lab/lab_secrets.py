"""The passwords and keys of a lab's services. Each is random, and made when it is first asked for."""

import secrets
import shutil
import string
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from infrabench.core import credentials
from infrabench.core.errors import InputError
from infrabench.scenario import secret_references
from infrabench.scenario.model import Scenario

# This variable tells Ansible's `lab_secret` lookup which lab's secrets to return.
VARIABLE = "INFRABENCH_LAB_FOLDER"
_LENGTH = 32


@dataclass(frozen=True)
class LabSecrets:
    # A lab's folder, or a snapshot's.
    owner: Path

    @property
    def _folder(self) -> Path:
        return self.owner / "secrets"

    def get(self, name: str) -> str:
        """A secret has only letters and digits, so it needs no quoting. Several processes may ask at once."""
        if not secret_references.NAME.fullmatch(name):
            raise InputError(f"{name[:80]!r} cannot name a secret; use letters, digits, '_' and '-'")
        path = self._folder / name.lower()
        if not path.exists():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            # A letter comes first, so that nothing takes it for a number.
            rest = (secrets.choice(string.ascii_letters + string.digits) for _ in range(_LENGTH - 1))
            with tempfile.NamedTemporaryFile("w", dir=self._folder, prefix=".") as draft:
                draft.write(secrets.choice(string.ascii_letters) + "".join(rest))
                draft.flush()
                with suppress(FileExistsError):
                    path.hardlink_to(draft.name)
        return path.read_text()

    def values(self) -> list[str]:
        return [path.read_text() for path in self._folder.glob("[!.]*")]

    def mask(self, text: str) -> str:
        return self.masker()(text)

    def masker(self) -> Callable[[str], str]:
        """Return a function that masks many texts. It reads the secrets only once."""
        return partial(credentials.mask, secrets=self.values())

    def copy_masked(self, source: str | Path, target: str | Path) -> None:
        masker = credentials.StreamMasker(self.values())
        with Path(source).open("rb") as reader, Path(target).open("wb") as writer:
            while block := reader.read(1 << 20):
                writer.write(masker.masked(block))
            writer.write(masker.masked(b""))

    def copy_to(self, owner: Path) -> None:
        """A snapshot's nodes hold the secrets of the lab that it was made from."""
        if self._folder.is_dir():
            shutil.copytree(self._folder, LabSecrets(owner)._folder, dirs_exist_ok=True)

    def fill(self, scenario: Scenario) -> Scenario:
        """Fill in the secrets for clients, faults and checks. Ansible looks up the stack's secrets itself."""
        names = ("workload", "faults", "backdrop", "noise", "symptoms", "checks", "criteria")
        return replace(
            scenario, **{name: secret_references.filled(getattr(scenario, name), self.get) for name in names}
        )
