/* The gpuserve_add_* functions, which expand from proto/tables/ops.def and suites.def. */
#include <stdlib.h>

#include "proto/json/writer.h"
#include "src/core/params.h"
#include "src/jobs/draft.h"
#include "src/jobs/field.h"

/* A member of an op's public struct. */
struct member {
    const void *place;
    size_t size;
    field_writer *write;
};

struct op_field {
    const char *key;
    bool required; /* Other fields are left out of the JSON if they are zero. */
    struct member plain;
    struct member named; /* named_KEY, if the field has that second form. */
};

struct op_call {
    const char *name;
    const void *theirs;
    void *ours; /* Room for the struct as this library knows it. The fields point into this. */
    size_t our_size, first_size;
    const struct op_field *fields;
    size_t field_count;
};

static bool is_set(const struct member *member)
{
    for (size_t i = 0; i < member->size; i++)
        if (((const unsigned char *)member->place)[i])
            return true;
    return false;
}

static enum status write_field(struct text *out, const struct op_field *field, struct error *err)
{
    if (is_set(&field->plain) && is_set(&field->named))
        return error_set(err, STATUS_INVALID_ARGUMENT, "set either it or named_%s, not both",
                         field->key);
    const struct member *member = is_set(&field->named) ? &field->named : &field->plain;
    if (!field->required && !is_set(member))
        return STATUS_OK;
    json_write_key(out, field->key);
    return member->write(out, member->place, err);
}

static enum status write_op(struct text *out, const struct op_call *op, struct error *err)
{
    TRY(params_copy(op->ours, op->our_size, op->theirs, op->first_size, err));
    json_write_object(out, NULL);
    json_write_string(out, "op", op->name);
    for (const struct op_field *field = op->fields; field < op->fields + op->field_count; field++) {
        struct error cause;
        enum status status = write_field(out, field, &cause);
        if (status != STATUS_OK)
            return error_set(err, status, "%s of %s: %s", field->key, op->name, cause.detail);
    }
    json_write_object_end(out);
    return STATUS_OK;
}

static void add(gpuserve_ops *ops, const struct op_call *op)
{
    if (ops && draft_begin(&ops->draft))
        ops->draft.error.status = write_op(&ops->draft.json, op, &ops->draft.error);
}

/* clang-format off */
#define MEMBER(key, write) {&ours.key, sizeof ours.key, write}
#define ONE_FORM(key, required, write) {#key, required, MEMBER(key, write), {0}},
#define TWO_FORMS(key, required, write) \
    {#key, required, MEMBER(key, write), MEMBER(named_##key, FIELD_WRITER(ours.named_##key))},
/* clang-format on */

/* FORMS(type) is TWO_FORMS for the NAMED_TYPES of tools/generate_ops.py, and otherwise ONE_FORM. */
#define FORMS_OF_extents , TWO_FORMS
#define FORMS_OF_offsets , TWO_FORMS
#define FORMS_OF_seed , TWO_FORMS
#define FORMS_OF_slices , TWO_FORMS
#define SECOND(first, second, ...) second
#define SECOND_ONCE_EXPANDED(...) SECOND(__VA_ARGS__)
#define FORMS(type) SECOND_ONCE_EXPANDED(FORMS_OF_##type, ONE_FORM, )

/* The first release of each op's struct ended with `out`. */
#define OP(KIND, name, description, rows)                                                          \
    void gpuserve_add_##name(gpuserve_ops *ops, const gpuserve_##name##_op *op)                    \
    {                                                                                              \
        gpuserve_##name##_op ours;                                                                 \
        const struct op_field fields[] = {rows};                                                   \
        size_t first_size = SIZE_THROUGH(gpuserve_##name##_op, out);                               \
        add(ops, &(struct op_call){#name, op, &ours, sizeof ours, first_size, fields,              \
                                   COUNT_OF(fields)});                                             \
    }
#define REQUIRED(key, type, description) FORMS(type)(key, true, FIELD_WRITER(ours.key))
#define OPTIONAL(key, type, description) FORMS(type)(key, false, FIELD_WRITER(ours.key))
#define DEFAULT(key, type, literal, description) OPTIONAL(key, type, description)
#define OUT(use) OPTIONAL(out, name, "")
#include "proto/tables/ops.def"

void gpuserve_add_bench(gpuserve_ops *ops, const gpuserve_bench_op *op)
{
    gpuserve_bench_op ours;
    const struct op_field fields[] = {
#define BENCH_OPTION(key, type, flag, value, help)                                                 \
    ONE_FORM(key, false, (void *)&ours.key == &ours.job ? field_write_job : FIELD_WRITER(ours.key))
#include "proto/tables/suites.def"
        ONE_FORM(suite, true, field_write_string)};
    size_t first_size = SIZE_THROUGH(gpuserve_bench_op, max_secs);
    add(ops,
        &(struct op_call){"bench", op, &ours, sizeof ours, first_size, fields, COUNT_OF(fields)});
}

gpuserve_ops *gpuserve_ops_open(void)
{
    return calloc(1, sizeof(gpuserve_ops));
}

void gpuserve_ops_close(gpuserve_ops *ops)
{
    if (ops)
        text_free(&ops->draft.json);
    free(ops);
}
