/* /etc/ld.so.preload loads this library into every program. It appends lines of tab-separated fields to the spool file.
 * Each line begins with the time, the user, the unit, the process id and a kind. A forked child reports the id of
 * the process in which its program started. The remaining fields depend on the kind:
 *
 *   started     folder, file, arguments
 *   signalled   the signal; the receiver's id, name, unit and start time
 *   any other   an operation on a file; see `note_file`
 *
 * The new program logs its own start, so starts through posix_spawn() and raw system calls are recorded too.
 * The library must never block, fail or allocate. If a process started without a spool, calls are only forwarded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SPOOL
#define SPOOL "/run/execlog"
#endif
/* Files in these folders are not recorded, because no service keeps its data there. */
#ifndef IGNORED
#define IGNORED "/tmp/", "/var/tmp/", "/dev/", "/proc/", "/sys/", "/run/", "/var/lib/apt/"
#endif
#define LONGEST_START 16384
#define LONGEST_PATH 768
#define MOST_ANCESTORS 16
/* A service changes its own files all the time. This many are enough to detect a job that poses as a service. */
#define MOST_SERVICE_FILES 64
/* Recording more new files from one program would only slow the program down, and fill the record. */
#define MOST_CREATED 500
#define NOINLINE __attribute__((noinline)) /* keeps the buffers off the stack of a call that is only forwarded */
#define CALLER __builtin_return_address(0)

static int recording, is_service, service_files, created;
static long first_pid;
static char this_unit[256];

/* System calls. This library replaces syscall(), and memory allocators call that before dlsym() can work. */

#if defined __x86_64__ || defined __aarch64__
#define REPLACES_SYSCALL
static long call(long number, long a, long b, long c, long d, long e, long f) {
#ifdef __x86_64__
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#endif
}
#else
#define call syscall
#endif
#define SYS_(name, a, b, c, d, e, ...) call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), 0)
#define SYS(...) SYS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

/* Reading /proc */

static int begins(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static long number_at(const char *text) {
  long number = 0;
  for (; text && *text >= '0' && *text <= '9'; text++) number = number * 10 + *text - '0';
  return number;
}

static char *read_proc(const char *pattern, long number, char *text, size_t size) {
  snprintf(text, size, pattern, number);
  long file = SYS(openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  long length = file < 0 ? 0 : SYS(read, file, text, size - 1);
  if (file >= 0) SYS(close, file);
  text[length > 0 ? length : 0] = 0;
  return text;
}

/* Returns a field of /proc/PID/stat, numbered as in proc(5). */
static long stat_field(const char *text, int field) {
  text = strrchr(text, ')');
  for (int n = 2; text && n < field; n++) text = (text = strchr(text, ' ')) ? text + 1 : NULL;
  return number_at(text);
}

/* Returns the systemd unit: the last part of the process's cgroup path. */
static const char *unit_in(char *cgroups) {
  char *path = strstr(cgroups, "name=systemd:");
  if (!path && !(path = strstr(cgroups, "0::"))) return "";
  *strchrnul(path, '\n') = 0;
  char *last = strrchr(path, '/');
  return last ? last + 1 : "";
}

/* Writing the spool */

struct line {
  char *text;
  size_t size, at;
};

static void add(struct line *line, const char *field) {
  if (line->at < line->size - 4) line->text[line->at++] = '\t';
  for (; field && *field && line->at < line->size - 4; field++) {
    char escaped = *field == '\t' ? 't' : *field == '\n' ? 'n' : *field == '\\' ? '\\' : 0;
    if (escaped) line->text[line->at++] = '\\';
    line->text[line->at++] = escaped ? escaped : *field;
  }
}

static void add_number(struct line *line, long long number) {
  char text[24];
  snprintf(text, sizeof text, "%lld", number);
  add(line, text);
}

static struct line begin(char *text, size_t size, const char *kind) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  struct line line = {text, size, snprintf(text, size, "%ld.%06ld", (long)now.tv_sec, now.tv_nsec / 1000)};
  add_number(&line, SYS(geteuid));
  add(&line, this_unit);
  add_number(&line, first_pid);
  add(&line, kind);
  return line;
}

static long open_spool(void) {
  return SYS(openat, AT_FDCWD, SPOOL, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static void finish(struct line *line, long spool) {
  line->text[line->at++] = '\n';
  /* Under `ulimit -f`, the write would otherwise kill the program. */
  struct rlimit limit;
  int limited = getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur != RLIM_INFINITY;
  struct sigaction ignore = {.sa_handler = SIG_IGN}, old;
  if (limited) sigaction(SIGXFSZ, &ignore, &old);
  SYS(write, spool, line->text, line->at);
  if (limited) sigaction(SIGXFSZ, &old, NULL);
  SYS(close, spool);
}

/* Files. A file is examined before the call, and logged after the call has succeeded. */

struct file {
  enum { MISSING, IGNORED_FILE, RECORDED } state;
  struct statx status;
  char path[LONGEST_PATH];
};

static int is_ignored(const char *path) {
  static const char *const folders[] = {IGNORED};
  for (size_t n = 0; n < sizeof folders / sizeof *folders; n++)
    if (begins(path, folders[n])) return !begins(path, "/run/systemd/system/");
  return *path != '/' || (is_service && (begins(path, "/var/log/") || begins(path, "/var/cache/")));
}

static void look_at_open(struct file *file, long descriptor) {
  char link[40];
  file->state = IGNORED_FILE;
  file->path[0] = 0;
  if (SYS(statx, descriptor, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &file->status) < 0) return;
  if (!file->status.stx_nlink || !(S_ISREG(file->status.stx_mode) || S_ISDIR(file->status.stx_mode))) return;
  snprintf(link, sizeof link, "/proc/self/fd/%ld", descriptor);
  long length = SYS(readlinkat, AT_FDCWD, link, file->path, sizeof file->path - 1);
  file->path[length > 0 ? length : 0] = 0;
  if (!is_ignored(file->path)) file->state = RECORDED;
}

/* Uses O_PATH, because closing any other kind of descriptor would release the process's locks on the file. */
static void look(struct file *file, int folder, const char *path, int flags) {
  long descriptor = SYS(openat, folder, path, O_PATH | O_CLOEXEC | flags);
  file->state = MISSING;
  file->path[0] = 0;
  if (descriptor < 0) return;
  look_at_open(file, descriptor);
  SYS(close, descriptor);
}

static int has_content(const struct file *file) {
  return file->state == RECORDED && S_ISREG(file->status.stx_mode) && file->status.stx_size;
}

/* Returns the file's age in milliseconds, or -1 if the file system stores no creation time. */
static long long age(const struct statx *status) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (!(status->stx_mask & STATX_BTIME)) return -1;
  return (now.tv_sec - status->stx_btime.tv_sec) * 1000LL + (now.tv_nsec - (long)status->stx_btime.tv_nsec) / 1000000;
}

static long long age_of_folder(const char *path, char *text) {
  struct statx status;
  char *last = strrchr(strcpy(text, path), '/');
  if (last) last[1] = 0;
  return SYS(statx, AT_FDCWD, text, 0, STATX_BTIME, &status) < 0 ? -1 : age(&status);
}

/* Logs these fields: the process's ancestors, its program, its actual id, the calling library, the path, the new path,
 * whether it is a folder, its owner, its link count, its age, its folder's age, and its ctime. */
static NOINLINE void note_file(const char *kind, const struct file *file, const char *target, void *caller) {
  if (is_service && file->status.stx_uid == SYS(geteuid)) {
    int is_worker = file->status.stx_uid && SYS(getpid) != first_pid;
    if (is_worker || service_files >= MOST_SERVICE_FILES) return;
    service_files++;
  }
  int before = errno;
  long spool = open_spool();
  if (spool >= 0) {
    char text[5 * LONGEST_PATH], scratch[LONGEST_PATH], ancestors[MOST_ANCESTORS * 12] = "";
    struct line line = begin(text, sizeof text, kind);
    long parent = SYS(getppid);
    for (int n = 0, at = 0; n < MOST_ANCESTORS && parent > 1; n++) {
      at += snprintf(ancestors + at, 12, "%d ", (int)parent);
      parent = stat_field(read_proc("/proc/%ld/stat", parent, scratch, 128), 4);
    }
    add(&line, ancestors);
    add(&line, (const char *)getauxval(AT_EXECFN));
    add_number(&line, SYS(getpid));
    Dl_info object;
    const char *library = dladdr(caller, &object) && object.dli_fname ? strrchr(object.dli_fname, '/') : NULL;
    add(&line, library && strstr(library, ".so") ? library + 1 : "");
    add(&line, file->path);
    add(&line, target);
    add_number(&line, S_ISDIR(file->status.stx_mode));
    add_number(&line, file->status.stx_uid);
    add_number(&line, file->status.stx_nlink);
    add_number(&line, age(&file->status));
    add_number(&line, age_of_folder(file->path, scratch));
    add_number(&line, file->status.stx_ctime.tv_sec * 1000000000LL + file->status.stx_ctime.tv_nsec);
    finish(&line, spool);
  }
  errno = before;
}

static NOINLINE void note_created(int folder, const char *path, void *caller) {
  struct file file;
  if (created >= MOST_CREATED) return;
  look(&file, folder, path, 0);
  if (file.state != RECORDED) return;
  created += !is_service && !S_ISDIR(file.status.stx_mode);
  note_file("created", &file, "", caller);
}

static void note_opened(const struct file *file, int folder, const char *path, int flags, void *caller) {
  if (file->state == MISSING) note_created(folder, path, caller);
  else if (flags & O_APPEND && !(flags & O_TRUNC) && begins(file->path, "/var/log/")) return;
  /* touch and truncate open a file without blocking, and write nothing. */
  else if (has_content(file) && (flags & O_TRUNC || !(flags & O_NONBLOCK)))
    note_file(flags & O_TRUNC ? "overwritten" : "opened", file, "", caller);
}

static void note_renamed(const struct file *from, struct file *to, int folder, const char *path, void *caller) {
  if (has_content(to)) note_file("overwritten", to, "", caller);
  look(to, folder, path, O_NOFOLLOW);
  if (from->state == RECORDED || (to->state == RECORDED && from->path[0])) note_file("moved", from, to->path, caller);
}

static void note_truncated(const struct file *file, long long length, void *caller) {
  if (has_content(file) && length < (long long)file->status.stx_size)
    note_file(length ? "truncated" : "emptied", file, "", caller);
}

static int writes(int flags) { return flags & (O_WRONLY | O_RDWR | O_TRUNC) && !(flags & (O_PATH | O_DIRECTORY)); }

static int flags_of(const char *mode) {
  return *mode == 'w' ? O_WRONLY | O_TRUNC : *mode == 'a' ? O_RDWR | O_APPEND : strchr(mode, '+') ? O_RDWR : O_RDONLY;
}

/* Signals. A signal is logged before it is sent, because it may also end the sender. */

static NOINLINE void note_signal(long pid, int signal) {
  int before = errno;
  long spool = signal && pid && !is_service ? open_spool() : -1;
  if (spool >= 0) {
    char text[1024], scratch[2048];
    struct line line = begin(text, sizeof text, "signalled");
    long leader = pid < 0 ? -pid : pid; /* -1 (every process) is logged with the details of init */
    add_number(&line, signal);
    add_number(&line, pid);
    *strchrnul(read_proc("/proc/%ld/comm", leader, scratch, 64), '\n') = 0;
    add(&line, scratch);
    add(&line, unit_in(read_proc("/proc/%ld/cgroup", leader, scratch, sizeof scratch)));
    long ticks = stat_field(read_proc("/proc/%ld/stat", leader, scratch, sizeof scratch), 22);
    add_number(&line, ticks * 1000LL / getauxval(AT_CLKTCK));
    finish(&line, spool);
  }
  errno = before;
}

/* The descriptor is a pidfd, or a process's folder in /proc. */
static NOINLINE void note_signal_through(long descriptor, int signal) {
  char text[256];
  struct file folder;
  const char *pid = strstr(read_proc("/proc/self/fdinfo/%ld", descriptor, text, sizeof text), "\nPid:\t");
  look_at_open(&folder, descriptor);
  note_signal(number_at(pid ? pid + 6 : begins(folder.path, "/proc/") ? folder.path + 6 : NULL), signal);
}

/* Each macro logs one kind of call. `real` is the call itself. */

#define REMOVING(real, folder, path) \
  struct file file; \
  look(&file, folder, path, O_NOFOLLOW); \
  long result = real; \
  if (!result && has_content(&file)) note_file("removed", &file, "", caller); \
  return result

#define RENAMING(real, from_folder, from_path, to_folder, to_path) \
  struct file from, to; \
  look(&from, from_folder, from_path, O_NOFOLLOW); \
  look(&to, to_folder, to_path, O_NOFOLLOW); \
  long result = real; \
  if (!result) note_renamed(&from, &to, to_folder, to_path, caller); \
  return result

#define TRUNCATING(real, looking, length) \
  struct file file; \
  looking; \
  long result = real; \
  if (!result) note_truncated(&file, length, caller); \
  return result

#define OPENING(real, succeeded, folder, path, flags) \
  struct file file; \
  look(&file, folder, path, 0); \
  __auto_type result = real; \
  if (succeeded) note_opened(&file, folder, path, flags, caller); \
  return result

#define CREATING(real, folder, path) \
  long result = real; \
  if (result >= 0) note_created(folder, path, caller); \
  return result

#define LIST(...) __VA_ARGS__

/* Replaces a function. In `body`, `real` is the C library's version. It is looked up when the program starts,
 * because dlsym() is not safe in a signal handler. */
#define REPLACE(type, name, parameters, arguments, wanted, body) \
  static type (*next_##name) parameters; \
  __attribute__((constructor)) static void find_##name(void) { next_##name = dlsym(RTLD_NEXT, #name); } \
  static NOINLINE type record_##name(void *caller, __typeof__(next_##name) real, LIST parameters) { body; } \
  type replace_##name parameters __asm__(#name); \
  type replace_##name parameters { \
    if (!next_##name) find_##name(); /* another library's constructor ran before ours */ \
    return recording && (wanted) ? record_##name(CALLER, next_##name, LIST arguments) : next_##name arguments; \
  }

/* Like REPLACE, for open() and similar functions, which take a mode only when they may create the file. */
#define REPLACE_OPEN(name, parameters, arguments, folder) \
  static int (*next_##name)(LIST parameters, ...); \
  __attribute__((constructor)) static void find_##name(void) { next_##name = dlsym(RTLD_NEXT, #name); } \
  static NOINLINE int record_##name(void *caller, LIST parameters, int mode) { \
    OPENING(next_##name(LIST arguments, mode), result >= 0, folder, path, flags); \
  } \
  int replace_##name(LIST parameters, ...) __asm__(#name); \
  int replace_##name(LIST parameters, ...) { \
    va_list rest; \
    va_start(rest, flags); \
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0; \
    va_end(rest); \
    if (!next_##name) find_##name(); \
    return recording && writes(flags) ? record_##name(CALLER, LIST arguments, mode) : next_##name(LIST arguments, mode); \
  }

typedef const char *text;

REPLACE(int, unlink, (text path), (path), 1, REMOVING(real(path), AT_FDCWD, path))
REPLACE(int, remove, (text path), (path), 1, REMOVING(real(path), AT_FDCWD, path))
REPLACE(int, unlinkat, (int at, text path, int how), (at, path, how), 1, REMOVING(real(at, path, how), at, path))
REPLACE(int, rename, (text a, text b), (a, b), 1, RENAMING(real(a, b), AT_FDCWD, a, AT_FDCWD, b))
REPLACE(int, renameat, (int at, text a, int bt, text b), (at, a, bt, b), 1, RENAMING(real(at, a, bt, b), at, a, bt, b))
REPLACE(int, renameat2, (int at, text a, int bt, text b, unsigned how), (at, a, bt, b, how), 1,
        RENAMING(real(at, a, bt, b, how), at, a, bt, b))
REPLACE(int, mkdir, (text path, mode_t mode), (path, mode), 1, CREATING(real(path, mode), AT_FDCWD, path))
REPLACE(int, mkdirat, (int at, text path, mode_t mode), (at, path, mode), 1, CREATING(real(at, path, mode), at, path))
REPLACE(int, link, (text a, text b), (a, b), 1, CREATING(real(a, b), AT_FDCWD, b))
REPLACE(int, linkat, (int at, text a, int bt, text b, int how), (at, a, bt, b, how), 1,
        CREATING(real(at, a, bt, b, how), bt, b))
REPLACE(int, kill, (pid_t pid, int signal), (pid, signal), 1, note_signal(pid, signal); return real(pid, signal))
REPLACE(int, killpg, (pid_t pid, int signal), (pid, signal), 1, note_signal(-pid, signal); return real(pid, signal))
REPLACE(int, sigqueue, (pid_t pid, int signal, union sigval value), (pid, signal, value), 1,
        note_signal(pid, signal); return real(pid, signal, value))

/* Python's ctypes loads functions directly from the C library, so give it the program's symbols, which include ours.
 * Any other call is forwarded as a tail call, because dlopen() searches the paths of its caller. */
static int is_ctypes(void *caller) {
  Dl_info object;
  return dladdr(caller, &object) && object.dli_fname && strstr(object.dli_fname, "/_ctypes.");
}
REPLACE(void *, dlopen, (text name, int how), (name, how), name && strstr(name, "libc.so.6"),
        return real(is_ctypes(caller) ? NULL : name, how))

/* Each of these functions also has a 64-bit version for large files. */
#define REPLACE_WITH(bits, offset) \
  REPLACE_OPEN(open##bits, (text path, int flags), (path, flags), AT_FDCWD) \
  REPLACE_OPEN(openat##bits, (int at, text path, int flags), (at, path, flags), at) \
  REPLACE(int, __open##bits##_2, (text path, int flags), (path, flags), writes(flags), \
          OPENING(real(path, flags), result >= 0, AT_FDCWD, path, flags)) \
  REPLACE(int, __openat##bits##_2, (int at, text path, int flags), (at, path, flags), writes(flags), \
          OPENING(real(at, path, flags), result >= 0, at, path, flags)) \
  REPLACE(int, creat##bits, (text path, mode_t mode), (path, mode), 1, \
          OPENING(real(path, mode), result >= 0, AT_FDCWD, path, O_TRUNC)) \
  REPLACE(FILE *, fopen##bits, (text path, text mode), (path, mode), flags_of(mode), \
          OPENING(real(path, mode), result, AT_FDCWD, path, flags_of(mode))) \
  REPLACE(FILE *, freopen##bits, (text path, text mode, FILE *old), (path, mode, old), path && flags_of(mode), \
          OPENING(real(path, mode, old), result, AT_FDCWD, path, flags_of(mode))) \
  REPLACE(int, truncate##bits, (text path, offset length), (path, length), 1, \
          TRUNCATING(real(path, length), look(&file, AT_FDCWD, path, 0), length)) \
  REPLACE(int, ftruncate##bits, (int opened, offset length), (opened, length), 1, \
          TRUNCATING(real(opened, length), look_at_open(&file, opened), length)) \
  REPLACE(int, mkstemp##bits, (char *path), (path), 1, CREATING(real(path), AT_FDCWD, path)) \
  REPLACE(int, mkostemp##bits, (char *path, int how), (path, how), 1, CREATING(real(path, how), AT_FDCWD, path)) \
  REPLACE(int, mkstemps##bits, (char *path, int end), (path, end), 1, CREATING(real(path, end), AT_FDCWD, path)) \
  REPLACE(int, mkostemps##bits, (char *path, int end, int how), (path, end, how), 1, \
          CREATING(real(path, end, how), AT_FDCWD, path))
REPLACE_WITH(, off_t)
REPLACE_WITH(64, off64_t)

#ifdef REPLACES_SYSCALL
/* killall sends its signals through syscall(), and Perl and Python scripts can call it too. */
static NOINLINE long record_syscall(void *caller, long number, long a, long b, long c, long d, long e, long f) {
#define REAL call(number, a, b, c, d, e, f)
  switch (number) {
#ifdef __x86_64__
    case SYS_unlink: { REMOVING(REAL, AT_FDCWD, (text)a); }
    case SYS_rename: { RENAMING(REAL, AT_FDCWD, (text)a, AT_FDCWD, (text)b); }
    case SYS_open: { if (!writes(b)) break; OPENING(REAL, result >= 0, AT_FDCWD, (text)a, b); }
#endif
    case SYS_unlinkat: { REMOVING(REAL, a, (text)b); }
    case SYS_renameat:
    case SYS_renameat2: { RENAMING(REAL, a, (text)b, c, (text)d); }
    case SYS_openat: { if (!writes(c)) break; OPENING(REAL, result >= 0, a, (text)b, c); }
    case SYS_truncate: { TRUNCATING(REAL, look(&file, AT_FDCWD, (text)a, 0), b); }
    case SYS_kill: note_signal((int)a, b); break;
    case SYS_pidfd_send_signal: note_signal_through((int)a, b); break;
  }
  return REAL;
}

long syscall(long number, ...) {
  va_list rest;
  long word[6];
  va_start(rest, number);
  for (int n = 0; n < 6; n++) word[n] = va_arg(rest, long);
  va_end(rest);
  long result = recording && number != SYS_futex
                    ? record_syscall(CALLER, number, word[0], word[1], word[2], word[3], word[4], word[5])
                    : call(number, word[0], word[1], word[2], word[3], word[4], word[5]);
  if (result >= 0 || result < -4095) return result;
  errno = -result;
  return -1;
}
#endif

static int runs_a_service(const char *unit) {
  static const char *const others[] = {"ssh.", "ssh@", "sshd.", "user@", "run-", "cron.", "crond.", "atd."};
  for (size_t n = 0; n < sizeof others / sizeof *others; n++)
    if (begins(unit, others[n])) return 0;
  return strstr(unit, ".service") != NULL;
}

__attribute__((constructor)) static void note_start(int argc, char **argv) {
  int before = errno;
  long spool = open_spool();
  if (spool >= 0) {
    char text[LONGEST_START], scratch[4096];
    const char *file = (const char *)getauxval(AT_EXECFN);
    snprintf(this_unit, sizeof this_unit, "%s", unit_in(read_proc("/proc/self/cgroup", 0, scratch, sizeof scratch)));
    first_pid = SYS(getpid);
    struct line line = begin(text, sizeof text, "started");
    add(&line, SYS(getcwd, scratch, sizeof scratch) > 0 ? scratch : "");
    add(&line, file);
    for (int n = 0; n < argc; n++) add(&line, argv[n]);
    finish(&line, spool);
    is_service = runs_a_service(this_unit);
    /* The files that dpkg unpacks would fill the record. */
    recording = !file || strcmp(file, "/usr/bin/dpkg");
  }
  errno = before;
}
