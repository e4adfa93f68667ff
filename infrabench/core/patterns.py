"""Shell patterns, in which `*` also matches a slash. As in bash, `+([0-9])` matches one or more digits."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return _compile(tuple(patterns))


@lru_cache(maxsize=256)
def _compile(patterns: tuple[str, ...]) -> re.Pattern[str]:
    translated = "|".join(map(fnmatch.translate, patterns))
    return re.compile(re.sub(r"\\\+\\\((\[[^]]+\])\\\)", r"\1+", translated) or "(?!)")
