/* A .npz: it gives just as many bytes as its arrays' headers promise, or is refused. */
#include "api/formats/model/npz.h"
#include "fuzz.h"

static enum status read_all(struct npz *npz, struct error *err)
{
    size_t count = 0;
    const struct npz_array *arrays = npz_arrays(npz, &count);
    uint64_t promised = 0, given = 0;
    for (size_t i = 0; i < count; i++) {
        check_type(&arrays[i].header.type);
        promised += array_bytes(&arrays[i].header.type);
    }
    char block[256];
    size_t capacity = 1 + fuzz_choice(sizeof block);
    for (size_t filled = capacity; filled == capacity; given += filled)
        TRY(npz_read(npz, block, capacity, &filled, err));
    assert(given == promised);
    return STATUS_OK;
}

void fuzz_one(const char *bytes, size_t size)
{
    struct npz *npz = NULL;
    struct error err;
    enum status status = npz_open(bytes, size, &npz, &err);
    if (status == STATUS_OK)
        status = read_all(npz, &err);
    if (status != STATUS_OK)
        check_refusal(status, &err);
    npz_close(npz);
}
