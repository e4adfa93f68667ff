/* Loaded into every program through /etc/ld.so.preload, where it appends one line to the spool:
 * time, user, unit, folder, file and arguments, separated by tabs.
 *
 * It runs in the new program, and not around exec(), so it also sees posix_spawn() and raw system calls.
 * It must never block or fail: without a spool it does nothing. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPOOL "/run/execlog"
#define LONGEST 16384

static size_t add(char *line, size_t at, const char *field) {
  if (at < LONGEST - 4) line[at++] = '\t';
  for (; field && *field && at < LONGEST - 4; field++) {
    char escaped = *field == '\t' ? 't' : *field == '\n' ? 'n' : *field == '\\' ? '\\' : 0;
    if (escaped) line[at++] = '\\';
    line[at++] = escaped ? escaped : *field;
  }
  return at;
}

/* The last part of the process's path in systemd's hierarchy. */
static const char *unit(char *text, size_t size) {
  long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/cgroup", O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  long length = syscall(SYS_read, file, text, size - 1);
  syscall(SYS_close, file);
  text[length > 0 ? length : 0] = 0;
  char *path = strstr(text, "name=systemd:");
  if (!path && !(path = strstr(text, "0::"))) return "";
  *strchrnul(path, '\n') = 0;
  char *last = strrchr(path, '/');
  return last ? last + 1 : "";
}

__attribute__((constructor)) static void record(int argc, char **argv) {
  int before = errno;
  long spool = syscall(SYS_openat, AT_FDCWD, SPOOL, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (spool >= 0) {
    char line[LONGEST], text[4096];
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    size_t at = snprintf(line, 80, "%ld.%06ld\t%ld", (long)now.tv_sec, now.tv_nsec / 1000, syscall(SYS_geteuid));
    at = add(line, at, unit(text, sizeof text));
    at = add(line, at, syscall(SYS_getcwd, text, sizeof text) > 0 ? text : "");
    at = add(line, at, (const char *)getauxval(AT_EXECFN));
    for (int n = 0; n < argc; n++) at = add(line, at, argv[n]);
    line[at++] = '\n';
    /* Under `ulimit -f`, the write would otherwise kill the program. */
    struct sigaction ignore = {.sa_handler = SIG_IGN}, old;
    sigaction(SIGXFSZ, &ignore, &old);
    syscall(SYS_write, spool, line, at);
    sigaction(SIGXFSZ, &old, NULL);
    syscall(SYS_close, spool);
  }
  errno = before;
}
