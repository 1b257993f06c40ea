/* Fills the spare file with random bytes, since zeros take no room on a compressing file system. */
#include "state/spare.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "state/namespace_dir.h"

/* No namespace starts with an underscore. */
#define SPARE "_spare"
#define SPARE_BYTES (256 * KIB)

/* The spare is the one file that namespaces have in common. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int fill(int folder)
{
    struct stat info;
    uint64_t size = fstatat(folder, SPARE, &info, 0) == 0 ? (uint64_t)info.st_size : 0;
    if (size >= SPARE_BYTES)
        return 0;
    int file = openat(folder, SPARE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return errno;
    size_t missing = SPARE_BYTES - size;
    void *bytes = alloc_zeroed(missing, 1);
    int cause = getrandom(bytes, missing, 0) < 0 ? errno : files_write(file, bytes, missing);
    if (cause == 0 && fsync(file) != 0)
        cause = errno;
    free(bytes);
    close(file);
    return cause == EFBIG ? 0 : cause; /* A limit on each file's size leaves room for others. */
}

int spare_keep(const char *state_dir)
{
    int folder = -1, cause = namespace_dir_open_parent(state_dir, true, &folder);
    if (cause != 0)
        return cause;
    pthread_mutex_lock(&mutex);
    cause = fill(folder);
    pthread_mutex_unlock(&mutex);
    close(folder);
    return cause;
}

void spare_restore(const char *state_dir)
{
    int cause = spare_keep(state_dir);
    if (cause != 0)
        log_write(LOG_WARNING, "cannot fill %s/" NAMESPACES_FOLDER "/" SPARE ": %s", state_dir,
                  strerrordesc_np(cause));
}

int spare_spend(const char *state_dir, int (*attempt)(void *context), void *context)
{
    int folder = -1, cause = attempt(context);
    if (!files_are_full(cause) || namespace_dir_open_parent(state_dir, false, &folder) != 0)
        return cause;
    pthread_mutex_lock(&mutex);
    /* Some file systems give the room back only once the removal is flushed. */
    if (unlinkat(folder, SPARE, 0) == 0)
        (void)fsync(folder);
    cause = attempt(context);
    pthread_mutex_unlock(&mutex);
    close(folder);
    return cause;
}
