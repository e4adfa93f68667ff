"""A command that refuses empty values."""

from typing import Any

from typer.core import TyperCommand

from infrabench.core.errors import InputError

# `scenario ssh` passes these arguments to the node unchanged.
_VERBATIM = ("words",)


class StrictCommand(TyperCommand):
    """An empty argument is usually an unset shell variable. As a path, it would mean the current folder."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        written = self.make_parser(ctx).parse_args(args=list(args))[0]
        rest = super().parse_args(ctx, args)
        for parameter in self.params:
            name = str(parameter.name)
            shown = parameter.opts[-1] if parameter.opts[-1].startswith("-") else name.upper()
            words = value if isinstance(value := written.get(name), list | tuple) else [value]
            if name not in _VERBATIM and any(isinstance(word, str) and not word.strip() for word in words):
                raise InputError(f"{shown}: the value is empty; give one, or leave it out")
        return rest
