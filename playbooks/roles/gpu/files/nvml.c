/* A stand-in for libnvidia-ml.so.1, for simulated GPUs. It holds no state: each call is one question to the
 * driver, which answers with a status and the bytes of NVML's own structure. Build it with -DVERSION='"..."'. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { OK, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9 };
enum { PROCESS_BYTES = 24, FIELD_BYTES = 40, LARGEST_VALUE = 128 };

static int users;

static int read_all(int line, void *into, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(line, (char *)into + done, size - done, MSG_WAITALL);
        if (got <= 0) return 0;
        done += got;
    }
    return 1;
}

static int exchange(int line, const char *question, void *out, unsigned room, unsigned *size) {
    const char *folder = getenv("GPU_DRIVER_DIR");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    uint32_t head[2];
    snprintf(address.sun_path, sizeof address.sun_path, "%s/control", folder ? folder : "/run/gpu");
    if (connect(line, (struct sockaddr *)&address, sizeof address) ||
        send(line, question, strlen(question), MSG_NOSIGNAL) < 0 || !read_all(line, head, sizeof head))
        return DRIVER_NOT_LOADED;
    if (size) *size = head[1];
    if (head[1] > room) return INSUFFICIENT_SIZE;
    if (head[1] && !out) return INVALID_ARGUMENT;
    return read_all(line, out, head[1]) ? (int)head[0] : DRIVER_NOT_LOADED;
}

static int say(const char *question, void *out, unsigned room, unsigned *size) {
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), status = exchange(line, question, out, room, size);
    close(line);
    return status;
}

/* A device's handle is its index plus one. */
static int ask(const char *call, void *device, unsigned first, unsigned second, void *out, unsigned room, unsigned *size) {
    char question[256];
    snprintf(question, sizeof question, VERSION " %s %ld %u %u\n", call, (long)device - 1, first, second);
    return users ? say(question, out, room, size) : UNINITIALIZED;
}

static int look_up(const char *name, void **device) {
    char question[256];
    snprintf(question, sizeof question, VERSION " Find %.96s\n", name);
    return users ? say(question, device, sizeof *device, NULL) : UNINITIALIZED;
}

static int spread(const char *call, void *device, unsigned count, unsigned **outs) {
    unsigned values[4];
    int status = ask(call, device, 0, 0, values, sizeof values, NULL);
    for (unsigned at = 0; status == OK && at < count; at++) *outs[at] = values[at];
    return status;
}

int nvmlInit_v2(void) {
    int status = say(VERSION " Init\n", NULL, 0, NULL);
    users += status == OK;
    return status;
}
int nvmlInit(void) { return nvmlInit_v2(); }
int nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }
int nvmlShutdown(void) { return users ? (users--, OK) : UNINITIALIZED; }

const char *nvmlErrorString(int status) {
    static const char *const known[] = {
        [0] = "Success", [1] = "Uninitialized", [2] = "Invalid Argument", [3] = "Not Supported",
        [4] = "Insufficient Permissions", [6] = "Not Found", [7] = "Insufficient Size", [9] = "Driver Not Loaded",
        [10] = "Timeout", [15] = "GPU is lost", [16] = "GPU requires reset", [18] = "Driver/library version mismatch",
        [19] = "In use by another client",
    };
    return status >= 0 && status <= 19 && known[status] ? known[status] : "Unknown Error";
}

#define SYSTEM_VALUE(name) int nvml##name(void *out) { return ask(#name, NULL, 0, 0, out, LARGEST_VALUE, NULL); }
#define SYSTEM_TEXT(name) int nvml##name(char *out, unsigned room) { return ask(#name, NULL, 0, 0, out, room, NULL); }
SYSTEM_VALUE(DeviceGetCount_v2) SYSTEM_VALUE(SystemGetCudaDriverVersion) SYSTEM_VALUE(SystemGetCudaDriverVersion_v2)
SYSTEM_TEXT(SystemGetDriverVersion) SYSTEM_TEXT(SystemGetNVMLVersion)

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    return ask("Handle", (void *)((long)index + 1), 0, 0, device, sizeof *device, NULL);
}
int nvmlDeviceGetHandleByUUID(const char *name, void **device) { return look_up(name, device); }
int nvmlDeviceGetHandleBySerial(const char *name, void **device) { return look_up(name, device); }
int nvmlDeviceGetHandleByPciBusId_v2(const char *name, void **device) { return look_up(name, device); }

#define TEXT(name) \
    int nvmlDeviceGet##name(void *device, char *out, unsigned room) { return ask(#name, device, 0, 0, out, room, NULL); }
TEXT(Name) TEXT(UUID) TEXT(Serial) TEXT(VbiosVersion)

#define VALUE(name) \
    int nvmlDeviceGet##name(void *device, void *out) { return ask(#name, device, 0, 0, out, LARGEST_VALUE, NULL); }
VALUE(Index) VALUE(MinorNumber) VALUE(Architecture) VALUE(PciInfo_v3) VALUE(MemoryInfo) VALUE(MemoryInfo_v2)
VALUE(UtilizationRates) VALUE(PowerUsage) VALUE(PowerManagementLimit) VALUE(EnforcedPowerLimit) VALUE(TemperatureV)
VALUE(PersistenceMode) VALUE(PerformanceState) VALUE(ComputeMode) VALUE(DisplayActive) VALUE(DisplayMode)
VALUE(CurrentClocksThrottleReasons) VALUE(CurrentClocksEventReasons) VALUE(CurrPcieLinkGeneration)
VALUE(MaxPcieLinkGeneration) VALUE(CurrPcieLinkWidth) VALUE(MaxPcieLinkWidth)

#define VALUE_OF(name) \
    int nvmlDeviceGet##name(void *device, unsigned which, void *out) { \
        return ask(#name, device, which, 0, out, LARGEST_VALUE, NULL); \
    }
VALUE_OF(Temperature) VALUE_OF(TemperatureThreshold) VALUE_OF(ClockInfo) VALUE_OF(MaxClockInfo) VALUE_OF(NvLinkState)

int nvmlDeviceGetTotalEccErrors(void *device, unsigned kind, unsigned period, void *out) {
    return ask("TotalEccErrors", device, kind, period, out, LARGEST_VALUE, NULL);
}

#define PAIR(name) \
    int nvmlDeviceGet##name(void *device, unsigned *first, unsigned *second) { \
        unsigned *outs[] = {first, second}; \
        return spread(#name, device, 2, outs); \
    }
PAIR(EccMode) PAIR(MigMode) PAIR(CudaComputeCapability) PAIR(EncoderUtilization) PAIR(DecoderUtilization)

int nvmlDeviceGetRemappedRows(void *device, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
    unsigned *outs[] = {corrected, uncorrected, pending, failed};
    return spread("RemappedRows", device, 4, outs);
}

#define PROCESSES(kind) \
    int nvmlDeviceGet##kind##RunningProcesses_v3(void *device, unsigned *count, void *out) { \
        unsigned size = 0; \
        int status = ask(#kind "Processes", device, 0, 0, out, *count * PROCESS_BYTES, &size); \
        *count = size / PROCESS_BYTES; \
        return status; \
    }
PROCESSES(Compute) PROCESSES(Graphics) PROCESSES(MPSCompute)

int nvmlDeviceGetFieldValues(void *device, int count, char *fields) {
    int status = OK;
    for (int at = 0; status == OK && at < count; at++) {
        unsigned *field = (unsigned *)(fields + at * FIELD_BYTES);
        status = ask("Field", device, field[0], field[1], field, FIELD_BYTES, NULL);
    }
    return status;
}

int nvmlDeviceSetPersistenceMode(void *device, unsigned mode) { return ask("SetPersistenceMode", device, mode, 0, NULL, 0, NULL); }

/* Not in NVML's public interface. They take an index, as a lost GPU has no handle. */
int nvmlPrivateReset(unsigned index) { return ask("Reset", (void *)((long)index + 1), 0, 0, NULL, 0, NULL); }
int nvmlPrivateDescribe(unsigned index, char *out, unsigned room) {
    return ask("Describe", (void *)((long)index + 1), 0, 0, out, room, NULL);
}

#define LACKING(name) int nvmlDeviceGet##name() { return NOT_SUPPORTED; }
LACKING(FanSpeed) LACKING(FanSpeed_v2) LACKING(DriverModel) LACKING(DriverModel_v2) LACKING(PcieThroughput)
LACKING(ProcessUtilization) LACKING(BAR1MemoryInfo) LACKING(MaxMigDeviceCount)
int nvmlDeviceIsMigDeviceHandle(void *device, unsigned *is) { return *is = 0; }
