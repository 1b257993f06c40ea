/* Spawns the child and polls its time and resident memory. A limit on address space would not work,
 * since GPU drivers and sanitizers reserve terabytes that they never touch. */
#include "shader/child.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "shader/child_command.h"

/* A process can touch only some tens of megabytes between two checks. */
enum { WATCH_INTERVAL_MS = 10, READ_BYTES = 65536 };
#define MAX_REPLY_BYTES (64 * MIB)
#define MAX_PRINTED_BYTES (8 * KIB)

enum { READ_END, WRITE_END };

struct child {
    struct arena arena;
    const char *scratch;
    pid_t pid;
    int request;
    int reply[2], printed[2];
};

static void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Gives an errno. /proc/self/exe is this very program, even if an upgrade has replaced its file. */
static int spawn(struct child *child, const char *const *secrets)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    bool failed =
        posix_spawn_file_actions_adddup2(&files, child->request, STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&files, child->printed[WRITE_END], STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&files, child->printed[WRITE_END], STDERR_FILENO) ||
        posix_spawn_file_actions_adddup2(&files, child->reply[WRITE_END], CHILD_REPLY_DESCRIPTOR) ||
        posix_spawn_file_actions_addclosefrom_np(&files, CHILD_REPLY_DESCRIPTOR + 1);

    child->scratch = child_scratch_create(&child->arena);
    int error = failed ? ENOMEM
                       : posix_spawn(&child->pid, "/proc/self/exe", &files, NULL,
                                     child_arguments(&child->arena, secrets),
                                     child_environment(&child->arena, child->scratch));
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static enum status start(struct child *child, const char *const *secrets, struct blob request,
                         struct error *err)
{
    child->request = memfd_create("request", MFD_CLOEXEC);
    bool ready = child->request >= 0 &&
                 pwrite(child->request, request.bytes, request.size, 0) == (ssize_t)request.size &&
                 pipe2(child->reply, O_CLOEXEC) == 0 && pipe2(child->printed, O_CLOEXEC) == 0;
    int error = ready ? spawn(child, secrets) : errno;
    close_once(&child->request);
    close_once(&child->reply[WRITE_END]);
    close_once(&child->printed[WRITE_END]);
    if (!ready || error)
        return error_set(err, STATUS_UNAVAILABLE, "cannot start the compiler's process: %s",
                         strerrordesc_np(error));
    return STATUS_OK;
}

static uint64_t resident_bytes(pid_t pid)
{
    char path[32], line[128] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/statm", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *second =
        file >= 0 && read(file, line, sizeof line - 1) > 0 ? strchr(line, ' ') : NULL;
    close_once(&file);
    return second ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

static enum status check_limits(const struct child *child, const struct module_limits *limits,
                                uint64_t start_ns, struct error *err)
{
    if (limits->abandoned && atomic_load(limits->abandoned))
        return error_set(err, STATUS_UNAVAILABLE, "the kernel's build was abandoned");
    if ((clock_ns() - start_ns) / NS_PER_SECOND >= limits->seconds)
        return error_set(err, STATUS_COMPILE_ERROR,
                         "the kernel was still compiling after %" PRIu64 " s, the limit; look for "
                         "a runaway macro or a loop that its constants make long, make it smaller, "
                         "or raise --compile-timeout",
                         limits->seconds);
    if (resident_bytes(child->pid) > limits->memory_bytes)
        return error_set(err, STATUS_COMPILE_ERROR,
                         "compiling the kernel took more than %s of memory, the limit; look for a "
                         "runaway macro, make it smaller, or raise --compile-memory",
                         size_text(limits->memory_bytes).chars);
    return STATUS_OK;
}

/* Reads once, and closes the pipe at its end. What comes after `most` bytes is dropped. */
static void collect(int *pipe, struct text *into, size_t most)
{
    char bytes[READ_BYTES];
    ssize_t size = read(*pipe, bytes, sizeof bytes);
    if (size > 0)
        text_append_bytes(into, bytes, min_u64((size_t)size, most - into->length));
    else if (size == 0 || errno != EINTR)
        close_once(pipe);
}

/* Collects output until the child has closed both pipes, which it does by exiting. */
static enum status watch(struct child *child, const struct module_limits *limits,
                         struct text *reply, struct text *printed, struct error *err)
{
    uint64_t start_ns = clock_ns();
    while (child->reply[READ_END] >= 0 || child->printed[READ_END] >= 0) {
        TRY(check_limits(child, limits, start_ns, err));
        struct pollfd pipes[] = {{.fd = child->reply[READ_END], .events = POLLIN},
                                 {.fd = child->printed[READ_END], .events = POLLIN}};
        (void)poll(pipes, COUNT_OF(pipes), WATCH_INTERVAL_MS);
        if (pipes[0].revents)
            collect(&child->reply[READ_END], reply, MAX_REPLY_BYTES);
        if (pipes[1].revents)
            collect(&child->printed[READ_END], printed, MAX_PRINTED_BYTES);
        if (reply->length == MAX_REPLY_BYTES)
            return error_set(err, STATUS_COMPILE_ERROR,
                             "the compiled kernel takes more than %s, the limit",
                             size_text(MAX_REPLY_BYTES).chars);
    }
    return STATUS_OK;
}

/* Kills the child and returns its wait status. One that is already exiting keeps its own status. */
static int reap(pid_t pid)
{
    int wait_status = 0;
    kill(pid, SIGKILL);
    while (waitpid(pid, &wait_status, 0) < 0 && errno == EINTR)
        continue;
    return wait_status;
}

static enum status explain_crash(int wait_status, struct error *err)
{
    const char *signal = WIFSIGNALED(wait_status) ? sigdescr_np(WTERMSIG(wait_status)) : NULL;
    return error_set(err, STATUS_COMPILE_ERROR,
                     "the compiler crashed on this kernel (%s); try writing it another way",
                     signal ? signal : "it gave up");
}

enum status child_run(const struct module_limits *limits, const char *const *secrets,
                      struct blob request, struct text *reply, struct error *err)
{
    struct child child = {.reply = {-1, -1}, .printed = {-1, -1}};
    struct text printed = {0};
    enum status status = start(&child, secrets, request, err);
    if (status == STATUS_OK) {
        status = watch(&child, limits, reply, &printed, err);
        int wait_status = reap(child.pid);
        if (status == STATUS_OK && wait_status != 0)
            status = explain_crash(wait_status, err);
    }
    close_once(&child.reply[READ_END]);
    close_once(&child.printed[READ_END]);
    child_scratch_remove(child.scratch);
    arena_free(&child.arena);

    if (status != STATUS_OK)
        log_write(LOG_WARNING, "%s", err->detail);
    if (printed.length > 0)
        log_write(status == STATUS_OK ? LOG_DEBUG : LOG_WARNING, "the compiler printed: %s",
                  alloc_checked_text(&printed));
    text_free(&printed);
    return status;
}
