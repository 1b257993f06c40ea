/* The JSON of a safetensors file: its tensors tile the data, and each fills its own part. */
#include "fuzz.h"
#include "proto/formats/safetensors.h"

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return mutate_json(bytes, size, room, seed);
}

static void check_header(const struct safetensors_header *header)
{
    uint64_t end = 0;
    for (size_t i = 0; i < header->count; i++) {
        const struct safetensors_tensor *tensor = &header->tensors[i];
        check_type(&tensor->type);
        assert(tensor->begin == end && tensor->end >= end);
        assert(tensor->end - tensor->begin == array_bytes(&tensor->type));
        assert(is_utf8(tensor->name));
        for (size_t other = 0; other < i; other++)
            assert(strcmp(tensor->name, header->tensors[other].name) != 0);
        end = tensor->end;
    }
    assert(header->data_size == end);

    struct error err;
    assert(safetensors_check_size(header, end, &err) == STATUS_OK);
    check_refusal(safetensors_check_size(header, end + 1, &err), &err);

    json_t *metadata = header->metadata;
    assert(!metadata || json_is_object(metadata));
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
        assert(json_is_string(json_object_iter_value(at)));
}

void fuzz_one(const char *bytes, size_t size)
{
    assert(!safetensors_has_magic(bytes, size) || safetensors_json_size(bytes) > 0);

    struct safetensors_header header = {0};
    struct error err;
    const struct json_limits limits = {.max_values = 200, .max_depth = 64};
    enum status status = safetensors_header_read(bytes, size, limits, &header, &err);
    if (status == STATUS_OK)
        check_header(&header);
    else
        check_refusal(status, &err);
    safetensors_header_free(&header);
}
