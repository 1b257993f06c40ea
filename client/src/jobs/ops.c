/* The op builders, made from proto/tables/ops.def and proto/tables/suites.def.
 *
 * A new op does not compile until it has a struct in gpuserve_ops.h and a BUILDER line here; nor a
 * new field until it is at the end of that struct. A new type of field goes in src/jobs/field.h. */
#include <stdlib.h>
#include <string.h>

#include "src/core/params.h"
#include "src/jobs/draft.h"
#include "src/jobs/field.h"

struct op {
    const char *id, *name; /* "TOP_K" and "top_k". */
    const void *theirs;
    void *ours; /* Room for the struct as this library knows it. */
    size_t our_size, first_size;
};

static void add(gpuserve_ops *ops, const struct op *op);

/* `first_last` is the last member of the struct's first version. */
#define BUILDER(NAME, name, first_last)                                                            \
    typedef gpuserve_##name##_op NAME##_op;                                                        \
    void gpuserve_add_##name(gpuserve_ops *ops, const gpuserve_##name##_op *op)                    \
    {                                                                                              \
        NAME##_op ours;                                                                            \
        size_t first_size = SIZE_THROUGH(NAME##_op, first_last);                                   \
        add(ops, &(struct op){#NAME, #name, op, &ours, sizeof ours, first_size});                  \
    }
BUILDER(MATMUL, matmul, out)
BUILDER(MAP, map, out)
BUILDER(REDUCE, reduce, out)
BUILDER(SOFTMAX, softmax, out)
BUILDER(LAYER_NORM, layer_norm, out)
BUILDER(RMS_NORM, rms_norm, out)
BUILDER(TOP_K, top_k, out)
BUILDER(TRANSPOSE, transpose, out)
BUILDER(RESHAPE, reshape, out)
BUILDER(SLICE, slice, out)
BUILDER(GATHER, gather, out)
BUILDER(CONCAT, concat, out)
BUILDER(COPY, copy, out)
BUILDER(SCATTER_ADD, scatter_add, out)
BUILDER(FILL, fill, out)
BUILDER(ARANGE, arange, out)
BUILDER(RANDOM, random, out)
BUILDER(REPEAT, repeat, out)
BUILDER(FREE, free, out)
BUILDER(RUN, run, out)
BUILDER(BENCH, bench, max_secs)

enum need { OPTIONAL, REQUIRED };

static const struct field {
    const char *op_id;
    enum need need;
    const char *key;
    size_t offset, size;
    field_writer *write;
} fields[] = {
/* The _Generic refuses a member of any other type. */
#define FIELD(op, member, type, need)                                                              \
    {#op,                                                                                          \
     need,                                                                                         \
     #member,                                                                                      \
     offsetof(op##_op, member),                                                                    \
     sizeof(field_##type),                                                                         \
     _Generic(((op##_op *)0)->member, field_##type                                                 \
              : field_write_##type)},
#define OP(name, text) FIELD(name, out, NAME, OPTIONAL)
#include "proto/tables/ops.def"
#undef OP
#define BENCH_OPTION(key, type, flag, value, help) FIELD(BENCH, key, type, OPTIONAL)
#include "proto/tables/suites.def"
    FIELD(BENCH, suite, WORD, REQUIRED)
#undef FIELD
};

static bool is_zero(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i])
            return false;
    return true;
}

static enum status write_field(struct text *out, const struct field *field, const struct op *op,
                               struct error *err)
{
    const unsigned char *member = (const unsigned char *)op->ours + field->offset;
    if (field->need == OPTIONAL && is_zero(member, field->size))
        return STATUS_OK;
    text_printf(out, ",\"%s\":", field->key);
    struct error cause;
    enum status status = field->write(out, member, &cause);
    if (status == STATUS_OK)
        return status;
    return error_set(err, status, "%s of %s: %s", field->key, op->name, cause.detail);
}

static enum status write_op(struct text *out, const struct op *op, struct error *err)
{
    TRY(params_copy(op->ours, op->our_size, op->theirs, op->first_size, err));
    text_printf(out, "{\"op\":\"%s\"", op->name);
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (strcmp(field->op_id, op->id) == 0)
            TRY(write_field(out, field, op, err));
    text_append(out, "}");
    return STATUS_OK;
}

static void add(gpuserve_ops *ops, const struct op *op)
{
    if (ops && draft_begin(&ops->draft))
        ops->draft.error.status = write_op(&ops->draft.json, op, &ops->draft.error);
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
