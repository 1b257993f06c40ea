/* The lock file has two locked bytes. Only the supervisor holds the first, so a second daemon is
 * refused at once. Its children inherit the second, so a daemon that starts after a kill waits for
 * the last of them to exit. */
#include "state/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/system/log.h"

#define FORMAT_FILE "format"
#define FORMAT_WORDS "gpuserve state "
#define FORMAT_LINE FORMAT_WORDS "2\n"
#define FORMAT_1_LINE FORMAT_WORDS "1\n"

enum { SUPERVISOR_BYTE, CHILDREN_BYTE };

/* A process that is killed can take seconds to give a device's memory back. */
#define LOCK_WAIT_NS (30 * NS_PER_SECOND)
enum { RETRY_US = 5000 };

static enum status refuse(const char *path, int cause, struct error *err)
{
    return error_set(err, STATUS_UNAVAILABLE,
                     "cannot use the state directory %s: %s; choose another with --state-dir", path,
                     strerrordesc_np(cause));
}

static enum status check_format_line(const char *path, const char *line, struct error *err)
{
    if (strcmp(line, FORMAT_LINE) == 0 || strcmp(line, FORMAT_1_LINE) == 0)
        return STATUS_OK;
    bool ours = strncmp(line, FORMAT_WORDS, strlen(FORMAT_WORDS)) == 0;
    unsigned long format = ours ? strtoul(line + strlen(FORMAT_WORDS), NULL, 10) : 0;
    if (format > 2)
        return error_set(
            err, STATUS_UNSUPPORTED,
            "the state directory %s has format %lu, and this gpuserve reads only 1 "
            "and 2; run the newer gpuserve that wrote it, or choose another with --state-dir",
            path, format);
    return error_set(err, STATUS_BAD_REQUEST,
                     "%s/" FORMAT_FILE " is damaged or is not gpuserve's; delete it if this "
                     "gpuserve wrote the directory, or choose another with --state-dir",
                     path);
}

static enum status check_format(int folder, const char *path, bool *marked, struct error *err)
{
    struct text line = {0};
    int cause = files_load(folder, FORMAT_FILE, &line);
    *marked = cause != ENOENT;
    enum status status = STATUS_OK;
    if (*marked)
        status = cause ? refuse(path, cause, err)
                       : check_format_line(path, alloc_checked_text(&line), err);
    text_free(&line);
    return status;
}

static struct flock byte_lock(off_t byte)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static int take_locks(int file)
{
    struct flock first = byte_lock(SUPERVISOR_BYTE), second = byte_lock(CHILDREN_BYTE);
    if (fcntl(file, F_SETLK, &first) != 0)
        return errno;
    uint64_t deadline_ns = clock_ns() + LOCK_WAIT_NS;
    while (fcntl(file, F_OFD_SETLK, &second) != 0) {
        if (errno != EAGAIN || clock_ns() > deadline_ns)
            return errno;
        usleep(RETRY_US);
    }
    return 0;
}

/* The lock file stays open for the life of the process. */
static enum status lock(int folder, const char *path, struct error *err)
{
    int file = openat(folder, "lock", O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return refuse(path, errno, err);
    int cause = take_locks(file);
    if (cause == 0)
        return STATUS_OK;
    close(file);
    if (cause != EAGAIN && cause != EACCES)
        return refuse(path, cause, err);
    return error_set(err, STATUS_CONFLICT,
                     "the state directory %s is locked by another gpuserve; stop that one, or give "
                     "each its own --state-dir",
                     path);
}

/* This flushes even if the line is already there, since the last attempt may have failed to. */
static int mark_format(int folder)
{
    struct text line = {0};
    int cause = files_load(folder, FORMAT_FILE, &line);
    if (cause == ENOENT || (cause == 0 && strcmp(alloc_checked_text(&line), FORMAT_LINE) != 0))
        cause = files_replace(folder, FORMAT_FILE, FORMAT_LINE, strlen(FORMAT_LINE));
    text_free(&line);
    return cause ? cause : files_flush_folder(folder, ".");
}

int directory_upgrade(const char *path)
{
    /* Writers share one temporary file. */
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno;
    pthread_mutex_lock(&mutex);
    int cause = mark_format(folder);
    pthread_mutex_unlock(&mutex);
    close(folder);
    return cause;
}

static enum status claim(int folder, const char *path, struct error *err)
{
    bool marked = false;
    TRY(check_format(folder, path, &marked, err));
    TRY(lock(folder, path, err));
    TRY(check_format(folder, path, &marked, err)); /* Its last holder may have changed it. */
    int cause = mark_format(folder);
    if (marked) { /* The directory is readable as it is, and the first write will try again. */
        if (cause != 0)
            log_write(LOG_WARNING, "cannot write %s/" FORMAT_FILE ": %s", path,
                      strerrordesc_np(cause));
        return STATUS_OK;
    }
    if (cause == 0 && (cause = files_flush_folder(folder, "..")) == EACCES)
        cause = 0; /* We cannot have created the directory, so it needs no flush. */
    return cause == 0 ? STATUS_OK : refuse(path, cause, err);
}

enum status directory_claim(const char *path, struct error *err)
{
    files_make_folders(path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return refuse(path, errno, err);
    enum status status = claim(folder, path, err);
    close(folder);
    return status;
}
