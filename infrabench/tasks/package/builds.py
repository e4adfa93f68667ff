"""Decides what each container of a `docker` task is built from, after the user's `--image`."""

from collections.abc import Mapping
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.scenario.document import read_text
from infrabench.tasks.package import dockerfile, files, heredocs
from infrabench.tasks.package.model import Build

# As TO in `--image FROM=TO`, this word selects the Dockerfile that a prebuilt image was made from.
DOCKERFILE = "dockerfile"


class Builds:
    def __init__(self, folder: Path, replacements: Mapping[str, str], seconds: float) -> None:
        # The images that the package names. `--image` can replace only these.
        self.images: list[str] = []
        self.substitutions: list[str] = []
        self._folder = folder
        self._replacements = replacements
        self._seconds = seconds

    def choose(
        self,
        prebuilt: str,
        file: Path | None,
        context: Path | None = None,
        arguments: Mapping[str, str] | None = None,
        target: str = "",
    ) -> Build:
        """A prebuilt image is used, as in Harbor, unless `--image` asks for the Dockerfile or its base."""
        try:
            text = dockerfile.configured(read_text(file), arguments or {}, target) if file else ""
            heredocs.rewrite(text, lambda _: {})
        except ValueError as error:
            raise InputError(f"{file}: {error}") from None
        own, bases = dockerfile.substitute(text, self._replacements)
        self.images += filter(None, [prebuilt, *bases])
        to = prebuilt and dockerfile.replacement(prebuilt, self._replacements)
        if to == DOCKERFILE and not file:
            raise InputError(f"--image: {self._folder} has no Dockerfile for {prebuilt}; name another image")
        if prebuilt and to != DOCKERFILE and (to or not any(bases.values())):
            self._note({prebuilt: to})
            own = dockerfile.substitute(f"FROM {prebuilt}\n", self._replacements)[0]
            return Build(None, own, self._seconds, f"the image {prebuilt}")
        assert file
        if not bases and "scratch" not in own:
            raise InputError(f"{file}:1: it names no base image; begin it with FROM")
        self._note({prebuilt: prebuilt and "a build of the task's Dockerfile", **bases})
        source = f"the task's {file.relative_to(self._folder)}"
        return Build(context or file.parent, own, self._seconds, source, files.is_damaged(file))

    def _note(self, replaced: Mapping[str, str | None]) -> None:
        lines = [f"image {image}: {to}" for image, to in replaced.items() if to]
        self.substitutions += [line for line in lines if line not in self.substitutions]
