/* The way in from libFuzzer, and the checks that every fuzzer makes. */
#include "fuzz.h"

#include <xxhash.h>

#include "proto/base/utf8.h"

static uint64_t draws;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    draws = fuzz_hash((const char *)bytes, size);
    fuzz_one((const char *)bytes, size);
    return 0;
}

uint64_t fuzz_hash(const char *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

size_t fuzz_choice(size_t count)
{
    draws = draws * UINT64_C(6364136223846793005) + 1;
    return (draws >> 33) % count;
}

char *fuzz_copy(const char *bytes, size_t size)
{
    return memcpy(malloc(size), bytes, size);
}

bool is_utf8(const char *text)
{
    for (size_t size; *text; text += size)
        if ((size = utf8_char_size(text)) == 0)
            return false;
    return true;
}

void check_refusal(enum status status, const struct error *err)
{
    assert(status != STATUS_OK && status != STATUS_PENDING && status != STATUS_INTERNAL);
    assert(err->status == status);
    assert(*err->detail && is_utf8(err->detail));
    assert((!*err->pointer || *err->pointer == '/') && is_utf8(err->pointer));
}

void check_type(const struct array_type *type)
{
    assert(type->dtype > DTYPE_NONE && type->dtype < DTYPE_END);
    assert(type->shape.rank <= SHAPE_MAX_RANK);
    int64_t bytes = (int64_t)dtype_size(type->dtype);
    for (unsigned axis = 0; axis < type->shape.rank; axis++)
        assert(!type->shape.dims[axis] ||
               !__builtin_mul_overflow(bytes, type->shape.dims[axis], &bytes));
}
