/* An entry is a file named by its key in hex. It holds the blob, the key again, and the SHA-256 of
 * those two, so that damage and a file under the wrong name both show. */
#include "shader/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/alloc.h"
#include "base/system/entropy.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "proto/text/text.h"

enum { KEY_CHARS = 2 * sizeof(struct digest), TRAILER_BYTES = 2 * sizeof(struct digest) };

struct disk_cache {
    int folder;
    uint64_t max_bytes;
    pthread_mutex_t mutex;
    uint64_t bytes; /* The size at the last trim, plus what this process has written since. */
};

static struct phrase name_of(const struct digest *key)
{
    struct phrase name;
    for (size_t i = 0; i < sizeof key->bytes; i++)
        (void)snprintf(&name.chars[2 * i], 3, "%02x", key->bytes[i]);
    return name;
}

struct listed_entry {
    const char *name;
    uint64_t size;
    struct timespec used;
};

static int by_last_use(const void *left, const void *right)
{
    const struct timespec *a = &((const struct listed_entry *)left)->used;
    const struct timespec *b = &((const struct listed_entry *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* Counts our files, half-written ones too. If they are over the limit, leaves a quarter of it free,
 * so that the folder is not listed again for every entry. */
static void trim(struct disk_cache *cache)
{
    struct dirent **names = NULL;
    int count = scandirat(cache->folder, ".", &names, NULL, NULL);
    if (count < 0)
        return;

    struct listed_entry *files = alloc_zeroed((size_t)count, sizeof *files);
    size_t kept = 0;
    cache->bytes = 0;
    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name;
        struct stat info;
        if (strspn(name, "0123456789abcdef") == KEY_CHARS &&
            fstatat(cache->folder, name, &info, 0) == 0) {
            files[kept++] = (struct listed_entry){name, (uint64_t)info.st_size, info.st_mtim};
            cache->bytes += (uint64_t)info.st_size;
        }
    }
    if (cache->bytes > cache->max_bytes) {
        qsort(files, kept, sizeof *files, by_last_use);
        for (size_t i = 0; i < kept && cache->bytes > cache->max_bytes / 4 * 3; i++)
            if (unlinkat(cache->folder, files[i].name, 0) == 0)
                cache->bytes -= files[i].size;
    }

    free(files);
    for (int i = 0; i < count; i++)
        free(names[i]);
    free((void *)names);
}

enum status disk_cache_open(const char *path, uint64_t max_bytes, struct disk_cache **out,
                            struct error *err)
{
    files_make_folders(path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, STATUS_UNAVAILABLE,
                         "cannot make the folder %s: %s; choose another with --state-dir", path,
                         strerrordesc_np(errno));

    struct disk_cache *cache = NEW(struct disk_cache);
    cache->folder = folder;
    cache->max_bytes = max_bytes;
    pthread_mutex_init(&cache->mutex, NULL);
    trim(cache);
    *out = cache;
    return STATUS_OK;
}

void disk_cache_close(struct disk_cache *cache)
{
    if (!cache)
        return;
    close(cache->folder);
    pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

static bool read_entry(int file, uint64_t max_bytes, const struct digest *key, struct blob *out)
{
    struct stat info;
    if (fstat(file, &info) != 0 || info.st_size < TRAILER_BYTES ||
        (uint64_t)info.st_size > max_bytes)
        return false;

    size_t size = (size_t)info.st_size - TRAILER_BYTES;
    char *bytes = alloc_zeroed(size + TRAILER_BYTES, 1);
    bool whole = read(file, bytes, size + TRAILER_BYTES) == info.st_size;
    struct digest check = digest_of(bytes, size + sizeof *key);
    if (!whole || memcmp(bytes + size, key, sizeof *key) != 0 ||
        memcmp(bytes + size + sizeof *key, &check, sizeof check) != 0) {
        free(bytes);
        return false;
    }
    *out = (struct blob){bytes, size};
    return true;
}

bool disk_cache_get(struct disk_cache *cache, const struct digest *key, struct blob *out)
{
    struct phrase name = name_of(key);
    int file = openat(cache->folder, name.chars, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool valid = read_entry(file, cache->max_bytes, key, out);
    if (valid)
        (void)futimens(file, NULL);
    else
        log_write(LOG_WARNING, "the cache entry %s is damaged, and will be made again", name.chars);
    close(file);
    return valid;
}

/* Writes a temporary file and renames it, so readers never see part of an entry. There is no fsync,
 * since damage only causes a miss. */
static bool write_entry(int folder, const char *name, const void *bytes, size_t size)
{
    struct phrase temporary = phrase("%s.%016" PRIx64, name, entropy_u64());
    int file =
        openat(folder, temporary.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return false;
    bool written = write(file, bytes, size) == (ssize_t)size;
    written = close(file) == 0 && written && renameat(folder, temporary.chars, folder, name) == 0;
    if (!written)
        (void)unlinkat(folder, temporary.chars, 0);
    return written;
}

void disk_cache_put(struct disk_cache *cache, const struct digest *key, struct blob blob)
{
    size_t size = blob.size + TRAILER_BYTES;
    char *entry = alloc_zeroed(size, 1);
    memcpy(entry, blob.bytes, blob.size);
    memcpy(entry + blob.size, key, sizeof *key);
    struct digest check = digest_of(entry, blob.size + sizeof *key);
    memcpy(entry + blob.size + sizeof *key, &check, sizeof check);

    bool written = write_entry(cache->folder, name_of(key).chars, entry, size);
    free(entry);
    if (!written) {
        log_write(LOG_WARNING, "cannot write to the kernel cache; is its disk full or read-only?");
        return;
    }

    pthread_mutex_lock(&cache->mutex);
    cache->bytes += size;
    if (cache->bytes > cache->max_bytes)
        trim(cache);
    pthread_mutex_unlock(&cache->mutex);
}
