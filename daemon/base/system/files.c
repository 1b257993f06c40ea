/* Whole reads and writes, and replacing a file by a rename. */
#include "base/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/log.h"

/* A new folder's entry is flushed, or a power cut could lose the files that are flushed in it. */
static void make_folder(const char *path)
{
    int folder = mkdir(path, S_IRWXU) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return;
    if (files_flush_folder(folder, "..") != 0)
        log_write(LOG_WARNING, "cannot flush the new folder %s to the disk", path);
    close(folder);
}

void files_make_folders(const char *path)
{
    char *partial = alloc_string(path);
    for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        make_folder(partial);
        *slash = '/';
    }
    make_folder(partial);
    free(partial);
}

int files_write(int file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(file, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int files_read(int file, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(file, (char *)bytes + done, size - done);
        if (count == 0)
            return ENODATA;
        if (count < 0 && errno != EINTR)
            return errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int files_load(int folder, const char *name, struct text *out)
{
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno;
    char part[BUFSIZ];
    ssize_t count = 0;
    while (!out->failed && (count = read(file, part, sizeof part)) > 0)
        text_append_bytes(out, part, (size_t)count);
    int cause = count < 0 ? errno : 0;
    close(file);
    return out->failed ? ENOMEM : cause;
}

int files_replace(int folder, const char *name, const void *bytes, size_t size)
{
    char draft[NAME_MAX + 1];
    (void)snprintf(draft, sizeof draft, "%s" FILES_DRAFT, name);
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return errno;
    int cause = files_write(file, bytes, size);
    if (cause == 0 && (fsync(file) != 0 || renameat(folder, draft, folder, name) != 0))
        cause = errno;
    close(file);
    if (cause != 0)
        (void)unlinkat(folder, draft, 0);
    return cause;
}

int files_flush_folder(int parent, const char *path)
{
    int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno;
    int cause = fsync(folder) == 0 ? 0 : errno;
    close(folder);
    return cause;
}

bool files_are_full(int cause)
{
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}
