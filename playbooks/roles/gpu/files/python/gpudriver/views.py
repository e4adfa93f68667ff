"""What nvidia-smi prints."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pynvml as nv

from gpudriver.readings import Gpu, field

_WIDTHS = (41, 24, 22)
_INSIDE = sum(_WIDTHS) + 2


def _errors(period: str) -> dict[str, str]:
    return {
        "DRAM Correctable": f"ecc.errors.corrected.{period}.total",
        "DRAM Uncorrectable": f"ecc.errors.uncorrected.{period}.total",
    }


_IDENTITY = {
    "Product Name": "name",
    "Persistence Mode": "persistence_mode",
    "Serial Number": "serial",
    "GPU UUID": "uuid",
    "Minor Number": "index",
    "VBIOS Version": "vbios_version",
    "GPU Recovery Action": "gpu_recovery_action",
    "PCI": {"Bus Id": "pci.bus_id", "PCIe Generation": "pcie.link.gen.current"},
}
SECTIONS: dict[str, Mapping[str, Any]] = {
    "PERFORMANCE": {
        "Performance State": "pstate",
        "Clocks Event Reasons": {
            "Idle": "clocks_event_reasons.gpu_idle",
            "SW Power Cap": "clocks_event_reasons.sw_power_cap",
            "HW Slowdown": "clocks_event_reasons.hw_slowdown",
            "    HW Thermal Slowdown": "clocks_event_reasons.hw_thermal_slowdown",
            "    HW Power Brake Slowdown": "clocks_event_reasons.hw_power_brake_slowdown",
            "SW Thermal Slowdown": "clocks_event_reasons.sw_thermal_slowdown",
        },
    },
    "MEMORY": {
        "FB Memory Usage": {part.title(): f"memory.{part}" for part in ("total", "reserved", "used", "free")}
    },
    "UTILIZATION": {"Utilization": {"Gpu": "utilization.gpu", "Memory": "utilization.memory"}},
    "ECC": {
        "ECC Mode": {"Current": "ecc.mode.current"},
        "ECC Errors": {"Volatile": _errors("volatile"), "Aggregate": _errors("aggregate")},
    },
    "ROW_REMAPPER": {
        "Remapped Rows": {
            "Correctable Error": "remapped_rows.correctable",
            "Uncorrectable Error": "remapped_rows.uncorrectable",
            "Pending": "remapped_rows.pending",
            "Remapping Failure Occurred": "remapped_rows.failure",
        }
    },
    "TEMPERATURE": {
        "Temperature": {
            "GPU Current Temp": "temperature.gpu",
            "GPU Shutdown Temp": "temperature.gpu.shutdown",
            "GPU Slowdown Temp": "temperature.gpu.slowdown",
        }
    },
    "POWER": {"GPU Power Readings": {"Power Draw": "power.draw", "Current Power Limit": "power.limit"}},
    "CLOCK": {
        title: {
            "Graphics": f"clocks.{kind}.graphics",
            "SM": f"clocks.{kind}.sm",
            "Memory": f"clocks.{kind}.memory",
        }
        for title, kind in (("Clocks", "current"), ("Max Clocks", "max"))
    },
    "PIDS": {},
}


def listing(gpu: Gpu) -> str:
    return f"GPU {gpu.index}: {gpu.text('name')} (UUID: {gpu.text('uuid')})"


def table(gpus: Sequence[Gpu]) -> Iterator[str]:
    driver = nv.nvmlSystemGetDriverVersion()
    yield time.asctime()
    yield f"+{'-' * _INSIDE}+"
    yield _whole(f"NVIDIA-SMI {driver:<22} Driver Version: {driver:<14} CUDA Version: {_cuda()}")
    yield _rule("-", "|")
    yield _cells(("GPU  Name", "Persistence-M"), ("Bus-Id", "Disp.A"), ("", "Volatile Uncorr. ECC"))
    yield _cells(("Fan  Temp   Perf", "Pwr:Usage/Cap"), ("", "Memory-Usage"), ("GPU-Util", "Compute M."))
    yield _rule("=", "|")
    for gpu in gpus:
        persistent = "On" if gpu.read("persistence_mode") == "Enabled" else "Off"
        errors = _brief(gpu, "ecc.errors.uncorrected.volatile.total")
        yield _cells((f"{gpu.index:>3}  {gpu.text('name')}", persistent), (gpu.bus_id, "Off"), ("", errors))
        yield _cells(
            (
                f"N/A  {_brief(gpu, 'temperature.gpu', 'C'):>4}    {gpu.text('pstate')}",
                f"{_brief(gpu, 'power.draw', 'W')} / {_brief(gpu, 'power.limit', 'W'):>5}",
            ),
            ("", f"{_brief(gpu, 'memory.used', 'MiB')} / {_brief(gpu, 'memory.total', 'MiB'):>9}"),
            (f"{_brief(gpu, 'utilization.gpu', '%'):>7}", "Default"),
        )
        yield _rule("-", "+")
    yield from ("", f"+{'-' * _INSIDE}+", _whole("Processes:"))
    yield _whole(f" GPU{'PID':>12}   Type   {'Process name':<45}GPU Memory Usage")
    yield f"|{'=' * _INSIDE}|"
    yield from [
        _whole(f"{gpu.index:>4}{pid:>12}      C   {program[-44:]:<45}{megabytes:>13}MiB")
        for gpu in gpus
        for pid, program, megabytes in gpu.processes()
    ] or [_whole(" No running processes found")]
    yield f"+{'-' * _INSIDE}+"


def report(gpus: Sequence[Gpu], sections: Sequence[str]) -> Iterator[str]:
    yield from ("", "==============NVSMI LOG==============", "")
    yield _entry(0, "Timestamp", time.asctime())
    yield _entry(0, "Driver Version", nv.nvmlSystemGetDriverVersion())
    yield from (_entry(0, "CUDA Version", _cuda()), "", _entry(0, "Attached GPUs", nv.nvmlDeviceGetCount()))
    for gpu in gpus:
        yield f"GPU {gpu.bus_id}"
        yield from () if sections else _tree(gpu, _IDENTITY, 1)
        for name in sections or SECTIONS:
            yield from _processes(gpu) if name == "PIDS" else _tree(gpu, SECTIONS[name], 1)
        yield ""


def topology(gpus: Sequence[Gpu]) -> Iterator[str]:
    links = {gpu.index: sum(gpu.links()) for gpu in gpus}

    def path(one: int, other: int) -> str:
        count = min(links[one], links[other])
        return " X " if one == other else f"NV{count}" if count else "SYS"

    yield "\t".join(["", *(f"GPU{index}" for index in links)])
    yield from ("\t".join([f"GPU{one}", *(path(one, other) for other in links)]) for one in links)
    yield from ("", "Legend:", "", "  X    = Self", "  SYS  = Through PCIe and between CPU sockets")
    yield "  NV#  = Through a bonded set of # NVLinks"


def link_status(gpu: Gpu) -> Iterator[str]:
    speed = f"{field(gpu.handle, nv.NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON) / 1000:g} GB/s"
    yield listing(gpu)
    yield from (f"\t Link {at}: {speed if up else '<inactive>'}" for at, up in enumerate(gpu.links()))


def _cuda() -> str:
    version = nv.nvmlSystemGetCudaDriverVersion()
    return f"{version // 1000}.{version % 1000 // 10}"


def _brief(gpu: Gpu, name: str, unit: str = "") -> str:
    try:
        return f"{gpu.read(name):.0f}{unit}"
    except nv.NVMLError:
        return "ERR!"


def _whole(text: str) -> str:
    return f"| {text:<{_INSIDE - 1}}|"


def _cells(*cells: tuple[str, str]) -> str:
    filled = (
        f" {left}{right:>{width - len(left) - 2}} "
        for (left, right), width in zip(cells, _WIDTHS, strict=True)
    )
    return f"|{'|'.join(filled)}|"


def _rule(stroke: str, end: str) -> str:
    return f"{end}{'+'.join(stroke * width for width in _WIDTHS)}{end}"


def _entry(depth: int, label: str, value: object) -> str:
    return f"{'    ' * depth + label:<42}: {value}"


def _tree(gpu: Gpu, entries: Mapping[str, Any], depth: int) -> Iterator[str]:
    for label, entry in entries.items():
        if isinstance(entry, str):
            text = gpu.text(entry)
            yield _entry(depth, label, f"{text} C" if label.endswith("Temp") and text.isdigit() else text)
        else:
            yield "    " * depth + label
            yield from _tree(gpu, entry, depth + 1)


def _processes(gpu: Gpu) -> Iterator[str]:
    running = gpu.processes()
    yield "    Processes" if running else _entry(1, "Processes", "None")
    for pid, program, megabytes in running:
        yield _entry(2, "Process ID", pid)
        yield from (_entry(3, "Name", program), _entry(3, "Used GPU Memory", f"{megabytes} MiB"))
