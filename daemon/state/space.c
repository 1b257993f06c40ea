/* Making, saving and removing a namespace's folder. */
#include "state/space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "base/numeric.h"

/* Even a DELETE needs room, for the new manifest. No namespace starts with an underscore. */
#define SPARE "../_spare"
#define SPARE_BYTES (256 * KIB)

/* The spare is the one file that namespaces have in common. */
static pthread_mutex_t spare_mutex = PTHREAD_MUTEX_INITIALIZER;

struct space_file_name space_file_name(uint64_t number)
{
    struct space_file_name name;
    (void)snprintf(name.chars, sizeof name.chars, "%016" PRIx64 SPACE_FILE_SUFFIX, number);
    return name;
}

/* Closes the parent, and puts the child in its place. */
static int descend(int *folder, const char *name, bool make)
{
    int cause = 0;
    if (make && faccessat(*folder, name, F_OK, 0) != 0 && mkdirat(*folder, name, S_IRWXU) != 0 &&
        errno != EEXIST)
        cause = errno;
    int child = cause ? -1 : openat(*folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cause == 0 && child < 0)
        cause = errno;
    close(*folder);
    *folder = child;
    return cause;
}

/* A manifest comes before any buffer's file, so files without one are a sign of damage. */
static int found(int folder)
{
    int cause = files_flush_folder(folder, "../..");
    if (cause == 0)
        cause = files_flush_folder(folder, "..");
    if (cause == 0)
        cause = space_save(folder, &(struct manifest){0}, false);
    return cause ? cause : files_flush_folder(folder, ".");
}

int space_open(const char *state_dir, const char *namespace, bool make, int *out)
{
    int folder = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int cause = folder < 0 ? errno : descend(&folder, SPACES_FOLDER, make);
    if (cause == 0)
        cause = descend(&folder, namespace, make);
    if (cause == 0 && make && faccessat(folder, SPACE_MANIFEST, F_OK, 0) != 0)
        cause = errno == ENOENT ? found(folder) : errno;
    if (cause == 0)
        *out = folder;
    else if (folder >= 0)
        close(folder);
    return cause;
}

int space_save(int folder, const struct manifest *manifest, bool urgent)
{
    struct text text = {0};
    manifest_print(manifest, &text);
    int cause = files_replace(folder, SPACE_MANIFEST, alloc_checked_text(&text), text.length);
    if (urgent && files_are_full(cause)) {
        pthread_mutex_lock(&spare_mutex);
        (void)unlinkat(folder, SPARE, 0);
        cause = files_replace(folder, SPACE_MANIFEST, text.chars, text.length);
        pthread_mutex_unlock(&spare_mutex);
    }
    text_free(&text);
    return cause;
}

int space_keep_spare(int folder)
{
    int cause = 0;
    pthread_mutex_lock(&spare_mutex);
    if (faccessat(folder, SPARE, F_OK, 0) != 0) {
        void *zeros = alloc_zeroed(SPARE_BYTES, 1);
        cause = files_replace(folder, SPARE, zeros, SPARE_BYTES);
        free(zeros);
    }
    pthread_mutex_unlock(&spare_mutex);
    return cause == EFBIG ? 0 : cause; /* A limit on each file's size leaves room for others. */
}

void space_remove(int folder, const char *namespace)
{
    int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return;
    (void)unlinkat(folder, SPACE_MANIFEST, 0);
    (void)unlinkat(parent, namespace, AT_REMOVEDIR);
    close(parent);
}
