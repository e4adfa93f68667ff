"""Runs on a node: lets a user read the files that their group may read, or takes that back.

The arguments are grant or revoke, the user, and patterns of paths. No file's mode changes, and a file
that has an access control list already is left alone.
"""

import glob
import os
import pwd
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

ATTRIBUTE = "system.posix_acl_access"
# See the kernel's posix_acl_xattr.h.
VERSION, NOBODY = 2, 0xFFFFFFFF
OWNER, USER, GROUP, MASK, OTHER = 0x01, 0x02, 0x04, 0x10, 0x20
ENTRY = struct.Struct("<HHI")


def paths_below(patterns: list[str]) -> Iterator[str]:
    for top in (path for pattern in patterns for path in glob.glob(pattern)):
        yield top
        for parent, folders, files in os.walk(top):
            yield from (os.path.join(parent, name) for name in folders + files)


def grant(path: str, uid: int) -> None:
    mode = os.lstat(path).st_mode
    owner, group, other = mode >> 6 & 7, mode >> 3 & 7, mode & 7
    is_plain = stat.S_ISDIR(mode) or stat.S_ISREG(mode)
    if is_plain and group & 4 and not other & 4 and ATTRIBUTE not in os.listxattr(path):
        entries = [(OWNER, owner, NOBODY), (USER, group & 5, uid), (GROUP, group, NOBODY)]
        entries += [(MASK, group, NOBODY), (OTHER, other, NOBODY)]
        value = struct.pack("<I", VERSION) + b"".join(ENTRY.pack(*entry) for entry in entries)
        os.setxattr(path, ATTRIBUTE, value, follow_symlinks=False)


def revoke(path: str, uid: int) -> None:
    entries = list(ENTRY.iter_unpack(os.getxattr(path, ATTRIBUTE, follow_symlinks=False)[4:]))
    if len(entries) == 5 and (entries[1][0], entries[1][2]) == (USER, uid):
        os.removexattr(path, ATTRIBUTE, follow_symlinks=False)


def main() -> None:
    verb, user, *patterns = sys.argv[1:]
    uid = pwd.getpwnam(user).pw_uid
    for path in paths_below(patterns):
        with suppress(OSError):  # it has been rotated, or its file system has no such lists
            (grant if verb == "grant" else revoke)(path, uid)


main()
