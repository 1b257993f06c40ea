/* Confines the process, reads the request and writes the reply. */
#include "compiler/compiler.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "compiler/build.h"
#include "compiler/sandbox/sandbox.h"
#include "shader/child.h"
#include "shader/child_command.h"
#include "shader/messages.h"

bool compiler_is_child(int argc, char **argv)
{
    return argc >= 3 && strcmp(argv[1], CHILD_ARGUMENT) == 0;
}

/* If the host runs out of memory, the OOM killer should choose this process over the daemon. */
static void raise_oom_score(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static bool follow_parent(const char *parent)
{
    /* The worker thread that started us had every signal blocked. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)prctl(PR_SET_NAME, "gpuserve-cc");
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    raise_oom_score();
    /* A parent that is already gone sends no signal. */
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == strtol(parent, NULL, 10);
}

/* Returns what follows the prefix in each argument that has it, in a list that ends with NULL. */
static const char **paths_after(struct arena *arena, char **argv, const char *prefix)
{
    ARRAY(const char *) paths = {0};
    for (; *argv; argv++)
        if (strncmp(*argv, prefix, strlen(prefix)) == 0)
            *ARRAY_PUSH(arena, &paths) = *argv + strlen(prefix);
    *ARRAY_PUSH(arena, &paths) = NULL;
    return paths.items;
}

static bool read_request(struct arena *arena, struct target *target, struct module_source *source)
{
    struct stat file;
    if (fstat(STDIN_FILENO, &file) != 0)
        return false;
    size_t size = (size_t)file.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    if (bytes == MAP_FAILED)
        return false;
    bool valid = message_read_request((struct blob){bytes, size}, arena, target, source);
    munmap(bytes, size);
    return valid;
}

static bool write_reply(enum status status, const struct error *err, const struct module *module)
{
    struct text reply = {0};
    message_write_reply(&reply, status, err, module);
    int cause = files_write(CHILD_REPLY_DESCRIPTOR, alloc_checked_text(&reply), reply.length);
    text_free(&reply);
    return cause == 0;
}

static enum status build_confined(char **argv, const struct target *target,
                                  const struct module_source *source, struct module *out,
                                  struct error *err)
{
    const struct sandbox_paths paths = {
        .library_folders = paths_after(&out->arena, argv, CHILD_LIBRARIES),
        .secrets = paths_after(&out->arena, argv, CHILD_SECRET),
        .scratch = getenv("TMPDIR")}; // NOLINT(concurrency-mt-unsafe): there is one thread.
    TRY(sandbox_enter(&paths, err));
    TRY(build_module(target, source, out, err));
    return out->spirv.size > 0 ? build_test_pipeline(target, out, err) : STATUS_OK;
}

int compiler_main(char **argv)
{
    log_set_level(LOG_ERROR);
    struct module module = {0};
    struct target target = {0};
    struct module_source source = {0};
    bool done = false;
    if (follow_parent(argv[2]) && read_request(&module.arena, &target, &source)) {
        struct error err;
        enum status status = build_confined(argv, &target, &source, &module, &err);
        done = write_reply(status, &err, &module);
    } else {
        log_write(LOG_ERROR, CHILD_ARGUMENT " is for the daemon's own use");
    }
    /* Exit handlers are skipped: LeakSanitizer's needs ptrace, which the sandbox forbids. */
    (void)fflush(NULL);
    _exit(done ? EXIT_SUCCESS : EXIT_FAILURE);
}
