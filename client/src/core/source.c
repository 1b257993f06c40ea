/* The body of a request, from memory or from a file. */
#include "src/core/source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BINARY "application/octet-stream"

struct source source_from_json(const char *json)
{
    return (struct source){
        .content_type = "application/json", .bytes = json, .size = (int64_t)strlen(json)};
}

struct source source_from_memory(const void *bytes, size_t size)
{
    return (struct source){
        .content_type = BINARY, .bytes = size ? bytes : "", .size = (int64_t)size};
}

gpuserve_status source_from_fd(gpuserve_client *client, int fd, struct source *out)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return client_fail_file(client, "read", errno);
    if (S_ISDIR(info.st_mode))
        return client_fail_file(client, "read", EISDIR);
    *out = (struct source){.content_type = BINARY, .fd = fd, .size = -1};
    if (S_ISREG(info.st_mode)) {
        out->start = lseek(fd, 0, SEEK_CUR);
        if (out->start >= 0 && out->start < info.st_size)
            out->size = info.st_size - out->start;
    }
    return GPUSERVE_OK;
}

static gpuserve_status read_file(gpuserve_client *client, const struct source *source, char *to,
                                 size_t room, size_t *count)
{
    ssize_t got;
    while ((got = read(source->fd, to, room)) < 0) {
        if (errno != EINTR)
            return client_fail_file(client, "read", errno);
        CLIENT_TRY(client_check_stop(client));
    }
    if (got == 0 && source->sent < source->size)
        return client_fail(client, GPUSERVE_ERROR_FILE,
                           "the file shrank from %" PRId64 " to %" PRId64 " bytes as it was read",
                           source->size, source->sent);
    *count = (size_t)got;
    /* The signal that stops this process may have ended a pipe's writer too, in mid-file. */
    return got == 0 ? client_check_stop(client) : GPUSERVE_OK;
}

gpuserve_status source_read(gpuserve_client *client, struct source *source, char *to, size_t room,
                            size_t *count)
{
    if (source->size >= 0 && (uint64_t)(source->size - source->sent) < room)
        room = (size_t)(source->size - source->sent);
    if (source->bytes) {
        memcpy(to, source->bytes + source->sent, room);
        *count = room;
    } else {
        CLIENT_TRY(read_file(client, source, to, room, count));
    }
    source->sent += (int64_t)*count;
    return GPUSERVE_OK;
}

bool source_rewind(struct source *source)
{
    if (source->sent == 0)
        return true;
    if (!source->bytes && (source->size < 0 || lseek(source->fd, source->start, SEEK_SET) < 0))
        return false;
    source->sent = 0;
    return true;
}
