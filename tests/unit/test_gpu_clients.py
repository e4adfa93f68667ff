"""Unmodified nvidia-ml-py, gpustat and nvitop, and our nvidia-smi, on the stand-in library."""

import json
import tempfile
from pathlib import Path

import pytest
from gpu_support import Bench, build_library

SLOT = 3
READ = """
import json, pynvml as nv
nv.nvmlInit()
try:
    gpu = nv.nvmlDeviceGetHandleByIndex({slot})
    print(json.dumps({reading}))
except nv.NVMLError as error:
    print(json.dumps(str(error)))
"""
ECC = "nv.nvmlDeviceGetTotalEccErrors(gpu, 1, 0)"
REMAP = "nv.nvmlDeviceGetRemappedRows(gpu)[2:]"
# For each cause: its Xid; a reading of nvidia-ml-py's, when sound and when sick; and how the job ends.
FAULTS = {
    "off-bus": (79, "nv.nvmlDeviceGetIndex(gpu) >= 0", True, "GPU is lost", 719),
    "double-bit-ecc": (48, REMAP, [0, 0], [1, 0], 214),
    "remap-failure": (64, REMAP, [0, 0], [0, 1], 214),
    "contained-ecc": (94, ECC, 0, 1, 214),
    "uncontained-ecc": (95, ECC, 0, 1, 214),
    "nvlink-down": (74, "nv.nvmlDeviceGetNvLinkState(gpu, 4)", 1, 0, 702),
    "gsp-timeout": (119, "nv.nvmlDeviceGetPowerUsage(gpu) > 0", True, "GPU requires restart", 702),
    "thermal": (None, "nv.nvmlDeviceGetCurrentClocksEventReasons(gpu) & 0x48", 0, 0x48, None),
}
NVITOP = """
import json, nvitop
print(json.dumps([
    {
        "name": str(gpu.name()), "celsius": str(gpu.temperature()), "clock": str(gpu.sm_clock()),
        "ecc": str(gpu.total_volatile_uncorrected_ecc_errors()), "jobs": len(gpu.processes()),
    }
    for gpu in nvitop.Device.all()
]))
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("libraries"))


@pytest.fixture
def bench(libraries, request):
    # A socket's path must be short.
    with (
        tempfile.TemporaryDirectory() as folder,
        Bench(Path(folder), libraries, getattr(request, "param", "h100")) as made,
    ):
        made.boot()
        yield made


def gpustat(bench):
    output = bench.python("-m", "gpustat", "--json")
    return json.loads(output[output.index("{") :])["gpus"]


@pytest.mark.parametrize(
    ("bench", "name", "links"), [("h100", "H100", 18), ("a100", "A100", 12)], indirect=["bench"]
)
def test_every_client_sees_eight_sound_gpus_and_the_job(bench, name, links):
    job = bench.job(SLOT)
    seen = gpustat(bench)
    assert [name in gpu["name"] for gpu in seen] == [True] * 8
    assert [(own["pid"], own["gpu_memory_usage"]) for own in seen[SLOT]["processes"]] == [(job.pid, 4096)]
    screen = bench.python("-m", "nvitop", "--once")
    assert screen.count(name) == 8 and str(job.pid) in screen and "550.90.07" in screen
    table = bench.smi()
    assert table.count(name) == 8 and str(job.pid) in table
    assert bench.smi("-L").count("(UUID: GPU-") == 8
    assert bench.smi("topo", "-m").count(f"NV{links}") == 56
    assert bench.smi("nvlink", "-s", "-i", "0").count("GB/s") == links


@pytest.mark.parametrize("cause", FAULTS)
def test_the_clients_report_each_fault_on_its_gpu_alone(bench, cause):
    xid, reading, sound, sick, ending = FAULTS[cause]
    job, _ = bench.job(SLOT), bench.job(0)
    bench.inject(SLOT, cause)
    if ending:
        assert f"CUDA error {ending}" in job.communicate(timeout=60)[0]
        assert f"(PCI:0000:5d:00): {xid}," in (bench.folder / "kern.log").read_text()

    read = [json.loads(bench.python("-c", READ.format(slot=slot, reading=reading))) for slot in (0, SLOT)]
    assert read == [sound, sick]

    # Where a client has no field for the fault, it shows the GPU that has lost its job.
    stat, top = gpustat(bench), json.loads(bench.python("-c", NVITOP))
    assert [bool(stat[slot]["processes"]) for slot in (0, SLOT)] == [True, not ending]
    assert [top[slot]["jobs"] for slot in (0, SLOT)] == [1, not ending]
    assert (top[0]["ecc"], top[0]["clock"]) == ("0", "1980") and stat[0]["temperature.gpu"] < 80
    match cause:
        case "off-bus":
            assert "GPU is lost" in stat[SLOT]["name"] and "lost" in top[SLOT]["name"].lower()
        case "gsp-timeout":
            assert (stat[SLOT]["temperature.gpu"], top[SLOT]["celsius"]) == (None, "N/A")
        case "thermal":
            assert (stat[SLOT]["temperature.gpu"], top[SLOT]["celsius"], top[SLOT]["clock"]) == (
                90,
                "90",
                "345",
            )
        case _ if cause != "nvlink-down":
            assert int(top[SLOT]["ecc"]) > 0


def test_a_reset_is_refused_in_use_and_then_mends_the_gpu(bench):
    holder = bench.start(
        "-uc", f"import gpurt, time; held = gpurt.Context({SLOT}, 1); print(); time.sleep(120)"
    )
    holder.stdout.readline()
    bench.inject(SLOT, "double-bit-ecc")
    ask = (
        "-i",
        str(SLOT),
        "--query-gpu=remapped_rows.pending,ecc.errors.uncorrected.aggregate.total",
        "--format=csv,noheader",
    )
    assert "In use" in bench.smi("-r", "-i", str(SLOT), expect=255)
    assert bench.smi(*ask) == "Yes, 2\n"
    assert "Pending" in bench.smi("-q", "-d", "ROW_REMAPPER,ECC", "-i", str(SLOT))
    holder.kill()
    holder.wait()
    bench.settle()
    assert "successfully reset" in bench.smi("-r", "-i", str(SLOT))
    assert bench.smi(*ask) == "No, 2\n"


def test_nvidia_smi_sets_persistence_names_a_lost_gpu_and_refuses_what_it_does_not_know(bench):
    bench.smi("-pm", "0", "-i", "1")
    assert (
        bench.smi("--query-gpu=persistence_mode", "--format=csv,noheader", "-i", "0,1")
        == "Enabled\nDisabled\n"
    )
    assert "not a valid field" in bench.smi("--query-gpu=colour", expect=2)
    assert "No devices" in bench.smi("-i", "8", expect=6)
    bench.inject(SLOT, "off-bus")
    assert "GPU3: 0000:5D:00.0: GPU is lost" in bench.smi(expect=15)
    page = bench.python("-c", "from gpudriver import exporter; print(*exporter.page())")
    assert [line.split()[-1] for line in page.splitlines() if "XID_ERRORS{" in line] == [
        *"000",
        "79",
        *"0000",
    ]


def test_newer_libraries_do_not_talk_to_the_loaded_module(bench, tmp_path):
    bench.environment["LD_LIBRARY_PATH"] = str(build_library(tmp_path, "550.127.05"))
    assert "Driver/library version mismatch" in bench.smi(expect=18)
    assert "mismatch" in bench.python("-m", "gpustat", expect=1)
    assert "API mismatch" in (bench.folder / "kern.log").read_text()
