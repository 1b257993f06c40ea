/* NumPy's .npy format: the magic, two bytes of version, the dictionary's length (in two bytes for
 * version 1, else four), the dictionary, and then the elements. */
#include "proto/formats/npy.h"

#include <inttypes.h>
#include <string.h>

#include "proto/formats/npy_dict.h"

#define MAGIC "\x93NUMPY"

enum {
    LENGTH_OFFSET = NPY_MAGIC_SIZE + 2,
    ALIGNMENT = 64, /* Of the elements, in the files that we write. */
};

bool npy_has_magic(const void *bytes, size_t size)
{
    return size >= NPY_MAGIC_SIZE && memcmp(bytes, MAGIC, NPY_MAGIC_SIZE) == 0;
}

bool npy_is_archive(const void *bytes, size_t size)
{
    /* A zip starts with its first member, or with its directory's end if it has none. */
    return size >= NPY_MAGIC_SIZE &&
           (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "PK\5\6", 4) == 0);
}

static enum status need(size_t needed, size_t size, struct npy_header *out, struct error *err)
{
    out->size = needed;
    if (size >= needed)
        return STATUS_OK;
    err->status = error_set(err, STATUS_BAD_REQUEST,
                            "the .npy file ends after %zu bytes, within a header of %zu or more; "
                            "send the whole file",
                            size, needed);
    return STATUS_PENDING;
}

static enum status check_magic_and_version(const uint8_t *bytes, struct error *err)
{
    if (npy_is_archive(bytes, LENGTH_OFFSET))
        return error_set(
            err, STATUS_UNSUPPORTED,
            "this is a zip archive; unzip it and send the file inside. Only if it is a .npz, which "
            "holds many buffers, send it to a route without a name, as in PUT "
            "/v1/buffers?prefix=x., or with gpuctl put and --format npz");
    if (!npy_has_magic(bytes, LENGTH_OFFSET))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this is not a .npy file, which starts with \\x93NUMPY; write one with "
                         "numpy.save");
    unsigned major = bytes[NPY_MAGIC_SIZE];
    unsigned minor = bytes[NPY_MAGIC_SIZE + 1];
    if (major < 1 || major > 3 || minor != 0)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the .npy file claims version %u.%u, but only 1.0, 2.0 and 3.0 are known; "
                         "save the array again",
                         major, minor);
    return STATUS_OK;
}

enum status npy_header_read(const void *bytes, size_t size, struct npy_header *out,
                            struct error *err)
{
    const uint8_t *file = bytes;
    TRY(need(LENGTH_OFFSET, size, out, err));
    TRY(check_magic_and_version(file, err));

    size_t dict_offset = LENGTH_OFFSET + (file[NPY_MAGIC_SIZE] == 1 ? 2 : 4);
    TRY(need(dict_offset, size, out, err));
    uint32_t length = 0;
    memcpy(&length, file + LENGTH_OFFSET, dict_offset - LENGTH_OFFSET);
    if (length > NPY_MAX_HEADER_SIZE - dict_offset)
        return error_set(err, STATUS_TOO_LARGE,
                         "the .npy header claims %zu bytes, beyond the limit of %d; save the array "
                         "again",
                         dict_offset + length, NPY_MAX_HEADER_SIZE);

    TRY(need(dict_offset + length, size, out, err));
    return npy_dict_read((const char *)file + dict_offset, length, out, err);
}

enum status npy_check_size(const struct npy_header *header, uint64_t file_size, struct error *err)
{
    uint64_t expected = header->size + array_bytes(&header->type);
    if (file_size == expected)
        return STATUS_OK;
    return error_set(
        err, STATUS_BAD_REQUEST,
        "the .npy file is %" PRIu64 " bytes long, but its header and %s %s make %" PRIu64
        "; send one whole array, unchanged (curl -T, not -d)",
        file_size, dtype_name(header->type.dtype), shape_text(&header->type.shape).chars, expected);
}

enum status npy_header_write(struct text *out, const struct array_type *type, bool fortran_order,
                             struct error *err)
{
    static const char version_1[] = MAGIC "\1\0\0\0"; /* The length is filled in last. */
    const size_t dict_offset = sizeof version_1 - 1;
    if (type->dtype == DTYPE_BF16)
        return error_set(err, STATUS_UNSUPPORTED,
                         ".npy has no bf16; ask for dtype=f32, which holds every value exactly");

    size_t start = out->length;
    text_append_bytes(out, version_1, dict_offset);
    npy_dict_write(out, type, fortran_order);
    text_printf(out, "%*s\n", (int)(ALIGNMENT - 1 - (out->length - start) % ALIGNMENT), "");
    if (out->failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for a .npy header");

    uint16_t length = (uint16_t)(out->length - start - dict_offset);
    memcpy(out->chars + start + LENGTH_OFFSET, &length, sizeof length);
    return STATUS_OK;
}

static inline void swap_each(char *elements, size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, elements + i * size, size);
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        memcpy(elements + i * size, &bits, size);
    }
}

void npy_swap_bytes(void *elements, enum dtype dtype, size_t count)
{
    /* With a constant size, each memcpy becomes one load or store. */
    if (dtype_size(dtype) == 2)
        swap_each(elements, 2, count);
    else if (dtype_size(dtype) == 4)
        swap_each(elements, 4, count);
    else if (dtype_size(dtype) == 8)
        swap_each(elements, 8, count);
}
