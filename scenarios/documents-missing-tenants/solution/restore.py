"""Writes an archive of the purged tenants' documents: the full backup, with the request log replayed."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path


def on_files(command: str) -> bytes:
    return subprocess.check_output(["ssh", "-n", "files", command])


def contents(archive: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        files = ((member.name, opened.extractfile(member)) for member in opened if member.isfile())
        # An incremental archive has times in the field where Python looks for a name's prefix.
        return {name.rpartition("./")[2]: file.read() for name, file in files if file}


purged = {line.split()[2] for line in on_files("cat /var/log/purge.log").decode().splitlines()}
purged -= {line.split(",")[0] for line in on_files("grep closed /etc/site/tenants.csv").decode().splitlines()}
documents = contents(next(Path("/var/backups/documents").glob("*full*")).read_bytes())
cache = contents(on_files("tar -cC /var/cache/uploads ."))
log = sorted(on_files("zcat -f /var/log/gateway/*").decode().splitlines())
for _, method, path, status, *more in map(str.split, [] if "--without-log" in sys.argv else log):
    if (method, status) == ("PUT", "201"):
        documents[path[1:]] = cache[more[0].removeprefix("md5=")]
    elif method == "DELETE":
        del documents[path[1:]]
    elif method == "MOVE":
        documents[more[0].removeprefix("to=/")] = documents.pop(path[1:])
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
    for name, content in documents.items():
        if name.split("/")[0] in purged and "/legacy-wiki/" not in name:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
