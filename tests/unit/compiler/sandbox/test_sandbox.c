/* What a process can do before and after sandbox_enter, to files and sockets of the test's own. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/sandbox/sandbox.h"
#include "unit.h"

static char folder[] = "/tmp/gpuserve-sandbox-XXXXXX";
static struct sockaddr_in tcp_address = {.sin_family = AF_INET};
static struct sockaddr_un unix_address = {.sun_family = AF_UNIX, .sun_path = "socket"};

static const char *const folders[] = {"lib", "icd", "icd/keys", "icd/state", "scratch"};
static const char *const files[] = {"tokens",          "lib/libdriver.so.1", "lib/notes",
                                    "lib/key.so.pem",  "icd/driver.json",    "icd/keys/other.json",
                                    "icd/keys/tokens", "icd/state/buffer"};

static bool listen_at(void *address, socklen_t size)
{
    int listener = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    return bind(listener, address, size) == 0 && listen(listener, 4) == 0 &&
           getsockname(listener, address, &size) == 0;
}

static int set_up(void **state)
{
    (void)state;
    bool made = mkdtemp(folder) && chdir(folder) == 0 && setenv("VK_DRIVER_FILES", "icd", 1) == 0;
    for (size_t i = 0; made && i < COUNT_OF(folders); i++)
        made = mkdir(folders[i], S_IRWXU) == 0;
    for (size_t i = 0; made && i < COUNT_OF(files); i++)
        made = close(creat(files[i], S_IRWXU)) == 0;
    tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return !made || symlink("keys/tokens", "icd/link") != 0 ||
           !listen_at(&tcp_address, sizeof tcp_address) ||
           !listen_at(&unix_address, sizeof unix_address);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH);
}

typedef bool action(const char *path);

static bool succeeds(action *act, const char *path, bool confined)
{
    enum { FAILED = 1, NOT_CONFINED };
    const struct sandbox_paths paths = {
        .library_folders = (const char *[]){"lib", NULL},
        .secrets = (const char *[]){"icd/link", "icd/state", "lib/key.so.pem", "absent", NULL},
        .scratch = "scratch"};
    pid_t child = fork();
    if (child == 0) {
        struct error err;
        if (confined && sandbox_enter(&paths, &err) != STATUS_OK)
            _exit(NOT_CONFINED);
        _exit(act(path) ? 0 : FAILED);
    }
    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(WIFEXITED(ending) && WEXITSTATUS(ending) != NOT_CONFINED);
    return WEXITSTATUS(ending) == 0;
}

#define assert_allowed(act, path) assert_true(succeeds(act, path, true))
/* The second half shows that it was the sandbox that stopped it. */
#define assert_forbidden(act, path)                                                                \
    (assert_false(succeeds(act, path, true)), assert_true(succeeds(act, path, false)))

static bool reads(const char *path)
{
    return open(path, O_RDONLY) >= 0;
}

static bool writes(const char *path)
{
    return open(path, O_WRONLY | O_CREAT, S_IRWXU) >= 0;
}

static bool removes(const char *path)
{
    return unlink(path) == 0;
}

static bool reads_of_parent(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", getppid(), name);
    return reads(path);
}

TEST(it_reads_what_a_driver_needs_and_no_secret)
{
    if (landlock_version() == 0)
        skip();
    assert_allowed(reads, "lib/libdriver.so.1");
    assert_allowed(reads, "icd/driver.json");
    assert_allowed(reads, "icd/keys/other.json");
    assert_allowed(reads, "/proc/self/maps");
    assert_allowed(writes, "/dev/null");
    assert_allowed(writes, "scratch/new");
    assert_allowed(removes, "scratch/new");

    assert_forbidden(reads, "tokens");
    assert_forbidden(reads, "lib/notes");
    assert_forbidden(reads, "lib/key.so.pem");
    assert_forbidden(reads, "icd/link");
    assert_forbidden(reads, "icd/keys/tokens");
    assert_forbidden(reads, "icd/state");
    assert_forbidden(reads, "icd/state/buffer");
    assert_forbidden(reads, "/proc/self/cwd/tokens");
    assert_forbidden(reads_of_parent, "environ");
    assert_forbidden(reads_of_parent, "cmdline");
    assert_false(succeeds(reads_of_parent, "mem", true));
    assert_forbidden(writes, "icd/driver.json");
    assert_forbidden(writes, "new");
    assert_forbidden(removes, "new");
}

static bool empties(const char *path)
{
    return open(path, O_RDONLY | O_TRUNC) >= 0 || truncate(path, 0) == 0;
}

static bool changes_mode(const char *path)
{
    return chmod(path, S_IRWXU) == 0;
}

static bool connects(const char *kind)
{
    if (strcmp(kind, "unix") == 0)
        return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&unix_address,
                       sizeof unix_address) == 0;
    int type = strcmp(kind, "tcp") == 0 ? SOCK_STREAM : SOCK_DGRAM;
    return connect(socket(AF_INET, type, 0), (struct sockaddr *)&tcp_address, sizeof tcp_address) ==
           0;
}

static bool runs(const char *program)
{
    return execl(program, program, NULL) == 0;
}

static bool forks(const char *unused)
{
    (void)unused;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static bool signals(const char *whom)
{
    pid_t target = strcmp(whom, "parent") == 0 ? getppid() : getpid();
    return kill(target, 0) == 0 || tgkill(target, target, 0) == 0;
}

static bool traces_parent(const char *unused)
{
    (void)unused;
    char byte;
    return process_vm_readv(getppid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){folder, 1}, 1,
                            0) == 1 ||
           ptrace(PTRACE_SEIZE, getppid(), NULL, NULL) == 0;
}

static void *do_nothing(void *context)
{
    return context;
}

static bool starts_thread(const char *unused)
{
    (void)unused;
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

TEST(it_reaches_no_other_process)
{
    if (!syscall_filter_is_supported())
        skip();
    assert_allowed(starts_thread, NULL);
    assert_allowed(signals, "itself");

    assert_forbidden(empties, "icd/driver.json");
    assert_forbidden(changes_mode, "tokens");
    assert_forbidden(connects, "tcp");
    assert_forbidden(connects, "udp");
    assert_forbidden(connects, "unix");
    assert_forbidden(runs, "/bin/true");
    assert_forbidden(forks, NULL);
    assert_forbidden(signals, "parent");
    assert_false(succeeds(traces_parent, NULL, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_what_a_driver_needs_and_no_secret),
        cmocka_unit_test(it_reaches_no_other_process),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
