/* One op, from JSON. Nothing here knows any op by name. */
#include "api/json/op_read.h"

#include <inttypes.h>
#include <string.h>

#include "api/json/bench.h"
#include "api/json/run_read.h"
#include "proto/text/name.h"

#define READ_OPS op_read_list

/* A function for each field, so that the compiler checks its type against the member's. */
#define OP(name, text)
#define FIELD(kind, member, type, need)                                                            \
    static enum status read_##kind##_##member(const struct reader *reader, const json_t *value,    \
                                              struct op *out, struct error *err)                   \
    {                                                                                              \
        return READ_##type(reader, value, &out->member, err);                                      \
    }
#include "proto/tables/ops.def"
#undef FIELD
#undef OP

static const struct field {
    enum op_kind kind;
    enum { OPTIONAL, REQUIRED } need;
    const char *key;
    enum status (*read)(const struct reader *reader, const json_t *value, struct op *out,
                        struct error *err);
} fields[] = {
#define OP(name, text)
#define FIELD(kind, member, type, need) {OP_##kind, need, #member, read_##kind##_##member},
#include "proto/tables/ops.def"
#undef FIELD
#undef OP
};

/* By enum op_kind. The last is no op of a plan, and is here only to be suggested. */
static const char *const op_names[] = {
#define OP(name, text) text,
#define FIELD(kind, member, type, need)
#include "proto/tables/ops.def"
#undef FIELD
#undef OP
    BENCH_OP,
};

static enum status read_kind(const json_t *value, enum op_kind *out, struct error *err)
{
    if (!value)
        return error_set(err, STATUS_BAD_REQUEST, "missing; name the op, as in \"op\":\"%s\"",
                         op_names[0]);
    if (!json_is_string(value))
        return field_refuse(value, "a string", err);

    const char *name = json_string_value(value);
    if (!strcmp(name, BENCH_OP))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a benchmark is a job by itself; submit the other ops apart from it");
    for (size_t i = 0; i < COUNT_OF(op_names); i++) {
        if (!strcmp(name, op_names[i])) {
            *out = (enum op_kind)i;
            return STATUS_OK;
        }
    }
    const char *similar = name_similar(name, op_names, COUNT_OF(op_names));
    if (similar)
        return error_set(err, STATUS_BAD_REQUEST, "unknown op \"%.100s\"; did you mean \"%s\"?",
                         name, similar);
    return error_set(err, STATUS_BAD_REQUEST, "unknown op \"%.100s\"; the ops are: %s", name,
                     name_list(op_names, COUNT_OF(op_names)).chars);
}

static enum status check_keys(const json_t *object, enum op_kind kind, struct keys others,
                              struct error *err)
{
    const char *known[COUNT_OF(fields) + 1];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].kind == kind)
            known[count++] = fields[i].key;
    known[count++] = "out";
    return field_check_keys(object, (struct keys){known, count}, others, err);
}

static enum status read_field(const struct reader *reader, const json_t *object,
                              const struct field *field, struct op *out, struct error *err)
{
    const json_t *value = field_get(object, field->key);
    if (value)
        return field->read(reader, value, out, err);
    if (field->need == REQUIRED)
        return error_set(err, STATUS_BAD_REQUEST, "missing; %s needs the field \"%s\"",
                         op_names[field->kind], field->key);
    return STATUS_OK;
}

enum status op_read(const struct reader *reader, const json_t *object, struct keys others,
                    struct op *out, struct error *err)
{
    if (!json_is_object(object))
        return field_refuse(object, "an op, which is an object", err);
    TRY(field_within(read_kind(json_object_get(object, "op"), &out->kind, err), "op", err));
    TRY(check_keys(object, out->kind, others, err));

    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->kind == out->kind)
            TRY(field_within(read_field(reader, object, field, out, err), field->key, err));
    const json_t *name = field_get(object, "out");
    return name ? field_within(field_read_name(reader, name, &out->out, err), "out", err)
                : STATUS_OK;
}

static enum status read_listed_op(const struct reader *reader, const json_t *value, void *out,
                                  struct error *err)
{
    return op_read(reader, value, (struct keys){(const char *[]){"op"}, 1}, out, err);
}

static enum status check_count(uint64_t count, uint64_t limit, struct error *err)
{
    if (count <= limit)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "the job has %" PRIu64 ", and the limit is %" PRIu64
                     "; split the job, or raise --max-ops",
                     count, limit);
}

enum status op_read_list(const struct reader *reader, const json_t *list, const struct ops **out,
                         struct error *err)
{
    if (!json_is_array(list))
        return field_refuse(list, "an array of ops", err);
    size_t count = field_count_items(reader, list);
    if (count == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT, "empty; there must be at least one op");
    reader->ops->used += count;
    TRY(check_count(reader->ops->used, reader->ops->limit, err));

    struct op *items = ARENA_NEW(reader->arena, struct op, count);
    *out = arena_copy(reader->arena, &(struct ops){items, count}, sizeof **out);
    return field_read_items(reader, list, read_listed_op, items, sizeof *items, err);
}
