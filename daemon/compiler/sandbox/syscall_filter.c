/* Lists the system calls that the compiler's child may make. Any other fails with ENOSYS and does
 * not kill it, since drivers try things that they can do without, such as reaching a display. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/containers/arena.h"
#include "compiler/sandbox/sandbox.h"

/* These are given by name, since not every architecture has every call. */
static const char always_allowed[] =
    /* Memory. */
    "brk mmap munmap mremap mprotect madvise mincore msync mlock munlock memfd_create membarrier "
    "mbind get_mempolicy set_mempolicy "
    /* Descriptors that it already has. */
    "read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 ioctl ftruncate fallocate "
    "flock getdents64 pipe pipe2 eventfd2 poll ppoll select pselect6 epoll_create1 epoll_ctl "
    "epoll_wait epoll_pwait "
    /* Looking at files without opening them. */
    "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
    "readlinkat getcwd "
    /* Landlock confines these to the scratch folder. */
    "unlink unlinkat "
    /* Its own threads and signals. */
    "futex set_robust_list set_tid_address rseq arch_prctl sched_yield exit exit_group "
    "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall "
    /* Time, and facts about itself and the machine. */
    "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getpid getppid "
    "gettid getuid geteuid getgid getegid getresuid getresgid getgroups capget getrlimit getrusage "
    "getpriority getcpu sched_getaffinity sched_getparam sched_getscheduler "
    "sched_get_priority_min sched_get_priority_max getrandom uname sysinfo";

/* These could be aimed at the daemon. They report success and do nothing, since pthread_create
 * fails if one of them does. */
static const char ignored[] = "sched_setaffinity sched_setscheduler sched_setparam setpriority";

static int add_named(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    struct arena arena = {0};
    int result = 0;
    for (char *rest = arena_string(&arena, names); rest && result == 0;) {
        int call = seccomp_syscall_resolve_name(strsep(&rest, " "));
        if (call >= 0)
            result = seccomp_rule_add(filter, action, call, 0);
    }
    arena_free(&arena);
    return result;
}

/* Each row allows a call whose argument has a value in the bits of a mask. */
static int add_conditional(scmp_filter_ctx filter)
{
    const uint64_t all = UINT32_MAX, self = (uint64_t)getpid();
    const struct {
        int call;
        unsigned argument;
        uint64_t mask, value;
    } rows[] = {
        /* Threads, but no processes. The C library falls back to this from clone3. */
        {SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD},
        {SCMP_SYS(kill), 0, all, self},
        {SCMP_SYS(tgkill), 0, all, self},
        {SCMP_SYS(prlimit64), 0, all, 0},
        /* Landlock takes O_TRUNC with O_RDONLY for mere reading, though it empties the file. */
        {SCMP_SYS(open), 1, O_TRUNC, 0},
        {SCMP_SYS(open), 1, O_ACCMODE, O_WRONLY},
        {SCMP_SYS(open), 1, O_ACCMODE, O_RDWR},
        {SCMP_SYS(openat), 2, O_TRUNC, 0},
        {SCMP_SYS(openat), 2, O_ACCMODE, O_WRONLY},
        {SCMP_SYS(openat), 2, O_ACCMODE, O_RDWR},
        /* A driver may make a socket to look for a display, and then finds that connect fails. */
        {SCMP_SYS(socket), 0, all, AF_UNIX},
        /* Not F_SETOWN, which has signals sent to another process. */
        {SCMP_SYS(fcntl), 1, all, F_GETFD},
        {SCMP_SYS(fcntl), 1, all, F_SETFD},
        {SCMP_SYS(fcntl), 1, all, F_GETFL},
        {SCMP_SYS(fcntl), 1, all, F_SETFL},
        {SCMP_SYS(fcntl), 1, all, F_DUPFD},
        {SCMP_SYS(fcntl), 1, all, F_DUPFD_CLOEXEC},
        {SCMP_SYS(fcntl), 1, all, F_ADD_SEALS},
        {SCMP_SYS(prctl), 0, all, PR_SET_NAME},
        {SCMP_SYS(prctl), 0, all, PR_GET_NAME},
        {SCMP_SYS(prctl), 0, all, PR_GET_DUMPABLE},
        {SCMP_SYS(prctl), 0, all, PR_CAPBSET_READ},
    };
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(rows) && result == 0; i++)
        result = seccomp_rule_add(
            filter, SCMP_ACT_ALLOW, rows[i].call, 1,
            SCMP_CMP(rows[i].argument, SCMP_CMP_MASKED_EQ, rows[i].mask, rows[i].value));
    return result;
}

/* A kernel with seccomp filters gets as far as reading the NULL filter, and fails with EFAULT. */
bool syscall_filter_is_supported(void)
{
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) != 0 && errno == EFAULT;
}

enum status syscall_filter_install(struct error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int result = filter ? add_named(filter, SCMP_ACT_ALLOW, always_allowed) : -ENOMEM;
    if (result == 0)
        result = add_named(filter, SCMP_ACT_ERRNO(0), ignored);
    if (result == 0)
        result = add_conditional(filter);
    if (result == 0)
        result = seccomp_load(filter);
    seccomp_release(filter);
    if (result != 0)
        return error_set(err, STATUS_UNAVAILABLE, "cannot confine the compiler with seccomp: %s",
                         strerrordesc_np(-result));
    return STATUS_OK;
}
