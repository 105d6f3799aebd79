// Preloaded into the command, so that a test can strike at one exact point of a write.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int asked(const char* fault) {
  const char* faults = getenv("WRITE_FAULTS");
  return faults && strstr(faults, fault);
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  struct stat status;
  if (asked("kill") && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    syscall(SYS_write, descriptor, bytes, count / 2);
    raise(SIGKILL);
  }
  return syscall(SYS_write, descriptor, bytes, count);
}

// A network file system tells of a full disk only here.
int fsync(int descriptor) {
  if (!asked("fsync")) return (int)syscall(SYS_fsync, descriptor);
  errno = EDQUOT;
  return -1;
}

// Nor does it have files without a name.
int open(const char* path, int flags, ...) {
  const int nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (nameless && asked("named")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  const int mode = nameless || (flags & O_CREAT) ? va_arg(rest, int) : 0;
  va_end(rest);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
