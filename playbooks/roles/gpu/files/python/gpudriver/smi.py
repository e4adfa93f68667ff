"""nvidia-smi, with the forms that operators type."""

import argparse
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence

import pynvml as nv

from gpudriver import views
from gpudriver.readings import ALIASES, FIELDS, Gpu, every_gpu, private

_BAD_USAGE, _NOT_FOUND, _OTHER = 2, 6, 255
# The NVML errors that have an exit status of their own.
_STATUSES = {2, 3, 4, 6, 9, 15, 18}
_OF_PROCESSES = {"pid": 0, "process_name": 1, "name": 1, "used_memory": 2, "used_gpu_memory": 2}


class Failure(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("nvidia-smi", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("command", nargs="?", choices=["topo", "nvlink"], help="`topo -m`, or `nvlink -s`")
    add("-m", "--matrix", "-s", "--status", action="store_true", help=argparse.SUPPRESS)
    add("-i", "--id", help="only these GPUs: indexes, UUIDs, serial numbers or bus ids, with commas")
    add("-L", "--list-gpus", action="store_true")
    add("-q", "--query", "-a", action="store_true", help="a full report")
    add("-d", "--display", default="", help=f"only these parts of it: {', '.join(views.SECTIONS)}")
    add("--query-gpu", "--query-remapped-rows", metavar="FIELDS")
    add("--query-compute-apps", metavar="FIELDS", help="pid, process_name, used_memory, or a GPU's field")
    add("--format", default="csv", help="csv, and optionally noheader and nounits")
    add("--help-query-gpu", action="store_true", help="list the fields")
    add("-r", "--gpu-reset", action="store_true")
    add("-pm", "--persistence-mode", type=str.upper, choices=["0", "1", "DISABLED", "ENABLED"])
    return parser.parse_args(words)


def chosen(ids: str | None) -> list[Gpu]:
    gpus = every_gpu()
    if ids is None:
        return gpus
    known = {
        name.lower(): gpu
        for gpu in gpus
        for name in (str(gpu.index), gpu.bus_id, gpu.bus_id[4:], gpu.text("uuid"), gpu.text("serial"))
    }
    if not known.keys() >= set(wanted := ids.lower().split(",")):
        raise Failure(_NOT_FOUND, "No devices were found")
    return [known[name] for name in wanted]


def query(gpus: Sequence[Gpu], fields: str, form: str, of_processes: bool) -> Iterator[str]:
    asked, units = [name.strip() for name in fields.split(",")], "nounits" not in form
    own = _OF_PROCESSES if of_processes else {}
    names = {name: ALIASES.get(name, name) for name in asked if name not in own}
    for name in (name for name, known in names.items() if known not in FIELDS):
        raise Failure(_BAD_USAGE, f'Field "{name}" is not a valid field to query; see --help-query-gpu.')
    if "noheader" not in form:
        unit = {name: FIELDS[known].unit for name, known in names.items()}
        unit |= {name: "MiB" for name in own if "memory" in name}
        yield ", ".join(f"{name} [{unit[name]}]" if unit.get(name) else name for name in asked)
    for gpu in gpus:
        for pid, program, megabytes in gpu.processes() if of_processes else [(0, "", 0)]:
            process = (str(pid), program, f"{megabytes} MiB" if units else str(megabytes))
            yield ", ".join(
                process[own[name]] if name in own else gpu.text(names[name], units) for name in asked
            )


def reset(gpus: Sequence[Gpu]) -> Iterator[str]:
    for gpu in gpus:
        try:
            private("Reset", gpu.index)
        except nv.NVMLError as error:
            advice = (
                "\nEnd the processes that use it, and try again."
                if error.value == nv.NVML_ERROR_IN_USE
                else ""
            )
            raise Failure(_status(error), f"GPU {gpu.bus_id} could not be reset: {error}{advice}") from None
        yield f"GPU {gpu.bus_id} was successfully reset."
    yield "All done."


def set_persistence(gpus: Sequence[Gpu], on: bool) -> Iterator[str]:
    for gpu in gpus:
        nv.nvmlDeviceSetPersistenceMode(gpu.handle, on)
        yield f"{'Enabled' if on else 'Disabled'} persistence mode for GPU {gpu.bus_id}."
    yield "All done."


def lines(options: argparse.Namespace, gpus: Sequence[Gpu]) -> Iterable[str]:
    sections = [name for name in options.display.upper().split(",") if name]
    if not views.SECTIONS.keys() >= set(sections):
        raise Failure(_BAD_USAGE, f"Invalid value for -d; use some of: {', '.join(views.SECTIONS)}")
    if options.command == "topo":
        return views.topology(gpus)
    if options.command == "nvlink":
        return (line for gpu in gpus for line in views.link_status(gpu))
    if options.persistence_mode:
        return set_persistence(gpus, options.persistence_mode in ("1", "ENABLED"))
    if fields := options.query_gpu or options.query_compute_apps:
        return query(gpus, fields, options.format, not options.query_gpu)
    if options.list_gpus:
        return map(views.listing, gpus)
    return views.report(gpus, sections) if options.query else views.table(gpus)


def run(options: argparse.Namespace) -> Iterator[str]:
    if options.help_query_gpu:
        yield from sorted([*FIELDS, *ALIASES])
        return
    try:
        nv.nvmlInit()
    except nv.NVMLError as error:
        why = "Driver/library version mismatch" if error.value == 18 else error
        raise Failure(_status(error), f"Failed to initialize NVML: {why}") from None
    gpus = chosen(options.id)
    if options.gpu_reset:
        yield from reset(gpus)
        return
    yield from lines(options, [gpu for gpu in gpus if gpu.handle])
    if lost := [
        f"Unable to determine the device handle for GPU{gpu.index}: {gpu.bus_id[4:]}: GPU is lost"
        for gpu in gpus
        if not gpu.handle
    ]:
        raise Failure(nv.NVML_ERROR_GPU_IS_LOST, "\n".join(lost))


def _status(error: nv.NVMLError) -> int:
    return int(error.value) if error.value in _STATUSES else _OTHER


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        sys.stdout.writelines(f"{line}\n" for line in run(parse(sys.argv[1:])))
    except (Failure, nv.NVMLError) as error:
        sys.stdout.write(f"{error}\n")
        return error.status if isinstance(error, Failure) else _status(error)
    return 0


if __name__ == "__main__":
    sys.exit(main())
