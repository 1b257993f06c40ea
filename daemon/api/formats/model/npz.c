/* Reads a .npz with libzip, and bounds what a hostile archive can make that cost. */
#include "api/formats/model/npz.h"

#include <stdlib.h>
#include <zip.h>

#include "base/containers/arena.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"

/* libzip builds several times the directory's size in memory. This much lists some 15,000 arrays.
 */
#define MAX_DIRECTORY_BYTES MIB
/* NumPy writes far less for any array that a buffer can hold. */
#define MAX_HEADER_BYTES (4 * KIB)

struct npz {
    const char *bytes;
    uint64_t size, position;
    uint64_t read_allowance; /* Limits what libzip reads while it opens the archive. */
    zip_error_t source_error;
    zip_t *zip;

    struct arena arena;
    ARRAY(struct npz_array) arrays;
    ARRAY(uint64_t) members; /* Each array's index in the archive. */

    size_t current;
    zip_file_t *file; /* The current array's, once it is open. */
    uint64_t left;    /* Of its elements' bytes. */
};

static zip_int64_t read_source(struct npz *npz, void *to, uint64_t size)
{
    size = min_u64(size, npz->size - npz->position);
    npz->read_allowance -= min_u64(size, npz->read_allowance);
    if (npz->read_allowance == 0) {
        zip_error_set(&npz->source_error, ZIP_ER_READ, 0);
        return -1;
    }
    memcpy(to, npz->bytes + npz->position, size);
    npz->position += size;
    return (zip_int64_t)size;
}

static zip_int64_t serve_source(void *context, void *data, zip_uint64_t size,
                                zip_source_cmd_t command)
{
    struct npz *npz = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = npz->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ:
        return read_source(npz, data, size);
    case ZIP_SOURCE_SEEK: {
        zip_int64_t position = zip_source_seek_compute_offset(npz->position, npz->size, data, size,
                                                              &npz->source_error);
        if (position < 0)
            return -1;
        npz->position = (uint64_t)position;
        return 0;
    }
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)npz->position;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&npz->source_error, data, size);
    default:
        return 0;
    }
}

static enum status refuse_damage(const char *fault, struct error *err)
{
    return error_set(
        err, STATUS_BAD_REQUEST,
        "the .npz cannot be read (%s); it is damaged or cut short, so save or fetch it again",
        fault);
}

static enum status open_archive(struct npz *npz, struct error *err)
{
    zip_error_t fault;
    zip_error_init(&fault);
    npz->read_allowance = MAX_DIRECTORY_BYTES;
    zip_source_t *source = zip_source_function_create(serve_source, npz, &fault);
    npz->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &fault) : NULL;
    enum status status = STATUS_OK;
    if (!npz->zip) {
        zip_source_free(source);
        status = error_set(err, STATUS_BAD_REQUEST,
                           "the body is not a safetensors file, nor a whole zip archive (%s); if "
                           "it is a .npz, it is damaged or cut short, so save or fetch it again",
                           zip_error_strerror(&fault));
    }
    zip_error_fini(&fault);
    if (npz->read_allowance == 0)
        return error_set(err, STATUS_TOO_LARGE,
                         "the directory of the .npz is over %s, which lists about 15,000 arrays; "
                         "split it into several files",
                         size_text(MAX_DIRECTORY_BYTES).chars);
    npz->read_allowance = UINT64_MAX;
    return status;
}

static void close_member(struct npz *npz)
{
    if (npz->file)
        zip_fclose(npz->file);
    npz->file = NULL;
}

static enum status read_member(struct npz *npz, void *bytes, size_t size, struct error *err)
{
    zip_int64_t count = size ? zip_fread(npz->file, bytes, size) : 0;
    if (count < 0)
        return refuse_damage(zip_file_strerror(npz->file), err);
    return (size_t)count == size ? STATUS_OK : refuse_damage("an array ends too soon", err);
}

/* Leaves the member open at its first element. */
static enum status open_member(struct npz *npz, uint64_t index, struct npy_header *header,
                               struct error *err)
{
    npz->file = zip_fopen_index(npz->zip, index, 0);
    if (!npz->file)
        return refuse_damage(zip_strerror(npz->zip), err);
    char head[MAX_HEADER_BYTES] = "";
    enum status status;
    for (size_t size = 0; (status = npy_header_read(head, size, header, err)) == STATUS_PENDING;
         size = header->size) {
        if (header->size > sizeof head)
            return error_set(err, STATUS_UNSUPPORTED,
                             "its header has %zu bytes, and may have %zu; save an array of plain "
                             "numbers",
                             header->size, sizeof head);
        TRY(read_member(npz, head + size, header->size - size, err));
    }
    return status;
}

/* libzip compares the checksum when it meets the member's end. */
static enum status finish_member(struct npz *npz, struct error *err)
{
    zip_int64_t count = zip_fread(npz->file, &(char){0}, 1);
    if (count != 0)
        return refuse_damage(count < 0 ? zip_file_strerror(npz->file) : "an array is too long",
                             err);
    close_member(npz);
    return STATUS_OK;
}

static bool ends_with(const char *name, const char *suffix)
{
    size_t length = strlen(name);
    return length >= strlen(suffix) && !strcmp(name + length - strlen(suffix), suffix);
}

static enum status add_array(struct npz *npz, const zip_stat_t *member, struct error *err)
{
    static const char extension[] = ".npy";
    if (!ends_with(member->name, extension))
        return error_set(err, STATUS_UNSUPPORTED,
                         "it is not a .npy file, so the archive is not a .npz; convert a PyTorch "
                         "checkpoint to safetensors, and send other files unzipped");
    if (member->comp_method != ZIP_CM_STORE && member->comp_method != ZIP_CM_DEFLATE)
        return error_set(err, STATUS_UNSUPPORTED,
                         "it has the compression method %u, and not deflate; save it with "
                         "numpy.savez or savez_compressed",
                         member->comp_method);
    if (zip_name_locate(npz->zip, member->name, 0) != (zip_int64_t)member->index)
        return error_set(err, STATUS_BAD_REQUEST, "it is there twice; save the arrays again");

    struct npz_array *array = ARRAY_PUSH(&npz->arena, &npz->arrays);
    *ARRAY_PUSH(&npz->arena, &npz->members) = member->index;
    char *name = arena_string(&npz->arena, member->name);
    name[strlen(name) - strlen(extension)] = '\0';
    array->name = name;
    TRY(open_member(npz, member->index, &array->header, err));
    close_member(npz);
    return npy_check_size(&array->header, member->size, err);
}

enum status npz_open(const void *bytes, size_t size, struct npz **out, struct error *err)
{
    struct npz *npz = *out = NEW(struct npz);
    npz->bytes = bytes;
    npz->size = size;
    zip_error_init(&npz->source_error);
    TRY(open_archive(npz, err));

    uint64_t unclaimed = size;
    for (zip_int64_t i = 0; i < zip_get_num_entries(npz->zip, 0); i++) {
        zip_stat_t member;
        if (zip_stat_index(npz->zip, (uint64_t)i, 0, &member) != 0)
            return refuse_damage(zip_strerror(npz->zip), err);
        if (member.comp_size > unclaimed) /* A zip bomb has its bytes unpacked many times. */
            return refuse_damage("its members overlap", err);
        unclaimed -= member.comp_size;
        static const char finder_folder[] = "__MACOSX/";
        if (ends_with(member.name, "/") ||
            !strncmp(member.name, finder_folder, strlen(finder_folder)))
            continue;
        if (add_array(npz, &member, err) != STATUS_OK)
            return error_set(err, err->status, "\"%.100s\" in the zip archive: %s", member.name,
                             err->detail);
    }
    return STATUS_OK;
}

const struct npz_array *npz_arrays(const struct npz *npz, size_t *count)
{
    *count = npz->arrays.count;
    return npz->arrays.items;
}

enum status npz_read(struct npz *npz, void *bytes, size_t capacity, size_t *filled,
                     struct error *err)
{
    for (*filled = 0; npz->current < npz->arrays.count; npz->current++) {
        if (!npz->file) {
            struct npy_header header;
            TRY(open_member(npz, npz->members.items[npz->current], &header, err));
            npz->left = array_bytes(&header.type);
        }
        size_t part = min_u64(capacity - *filled, npz->left);
        TRY(read_member(npz, (char *)bytes + *filled, part, err));
        *filled += part;
        npz->left -= part;
        if (npz->left > 0)
            break;
        TRY(finish_member(npz, err));
    }
    return STATUS_OK;
}

void npz_close(struct npz *npz)
{
    if (!npz)
        return;
    close_member(npz);
    if (npz->zip)
        zip_discard(npz->zip);
    zip_error_fini(&npz->source_error);
    arena_free(&npz->arena);
    free(npz);
}
