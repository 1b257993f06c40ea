/* .npy headers: each reads the same however it arrives, and again after we have written it. */
#include "fuzz.h"
#include "proto/formats/npy.h"

static bool same_array(const struct npy_header *a, const struct npy_header *b)
{
    return a->type.dtype == b->type.dtype && shape_equal(&a->type.shape, &b->type.shape) &&
           a->fortran_order == b->fortran_order;
}

/* Gives the reader no more than it asks for, as a slow upload does. */
static enum status read_slowly(const char *bytes, size_t size, struct npy_header *out)
{
    for (size_t given = 0;; given = out->size) {
        struct error err;
        char *start = fuzz_copy(bytes, given);
        enum status status = npy_header_read(start, given, out, &err);
        free(start);
        if (status != STATUS_PENDING || out->size > size)
            return status;
        assert(out->size > given);
    }
}

static void check_round_trip(const struct npy_header *header)
{
    struct text text = {0};
    struct npy_header again;
    struct error err;
    assert(npy_header_write(&text, &header->type, header->fortran_order, &err) == STATUS_OK);
    assert(npy_header_read(text.chars, text.length, &again, &err) == STATUS_OK);
    assert(same_array(header, &again) && again.size == text.length && !again.big_endian);
    text_free(&text);
}

void fuzz_one(const char *bytes, size_t size)
{
    struct npy_header header, slow;
    struct error err;
    enum status status = npy_header_read(bytes, size, &header, &err);
    enum status slow_status = read_slowly(bytes, size, &slow);
    if (status == STATUS_PENDING) {
        assert(header.size > size && slow_status == STATUS_PENDING);
        check_refusal(STATUS_BAD_REQUEST, &err);
        return;
    }
    if (status != STATUS_OK) {
        assert(slow_status != STATUS_OK);
        check_refusal(status, &err);
        return;
    }
    check_type(&header.type);
    assert(npy_has_magic(bytes, size) && header.size <= size);
    assert(slow_status == STATUS_OK && same_array(&header, &slow) && slow.size == header.size);
    bool whole = size - header.size == array_bytes(&header.type);
    assert((npy_check_size(&header, size, &err) == STATUS_OK) == whole);
    assert(header.untyped == (header.type.dtype == DTYPE_BF16));
    if (!header.untyped)
        check_round_trip(&header);
}
