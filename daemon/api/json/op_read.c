/* Reads ops from JSON, by their declarations in proto/tables/ops.def. */
#include "api/json/job_read.h"

#include <inttypes.h>
#include <string.h>

#include "proto/text/name.h"

/* Indexed by enum op_kind. The last is not an op of the planner, and is only here for hints. */
static const char *const op_names[] = {
#define OP(KIND, name, description, rows) #name,
#include "proto/tables/ops.def"
    BENCH_OP,
};

static const struct keys op_keys[] = {
#define OP(KIND, name, description, rows)                                                          \
    {(const char *const[]){rows}, COUNT_OF(((const char *const[]){rows}))},
#define FIELD(key, type) #key,
#define OUT(use) "out",
#include "proto/tables/ops.def"
};

/* Each of these turns the literal of a DEFAULT row into the value of a member of its type. */
#define IN_ARENA(type, ...) arena_copy(reader->arena, &(type){__VA_ARGS__}, sizeof(type))
#define default_flag(literal, out, err) (*(out) = (literal), (enum status)STATUS_OK)
#define default_axis default_flag
#define default_seed(literal, out, err) default_flag((struct seed){.number = (literal)}, out, err)
#define default_integer(literal, out, err) default_flag(IN_ARENA(int64_t, literal), out, err)
#define default_number(literal, out, err)                                                          \
    default_flag(IN_ARENA(struct number, DTYPE_F64, .value.f64 = (literal)), out, err)
#define default_dtype dtype_parse

/* Each list of words is a type too, which needs the same two functions. */
#define WORDS(type, noun, rows)                                                                    \
    static inline enum status default_##type(const char *word, type##_field *out,                  \
                                             struct error *err)                                    \
    {                                                                                              \
        return type##_parse(word, out, err);                                                       \
    }                                                                                              \
    static enum status field_read_##type(const struct reader *reader, const json_t *value,         \
                                         type##_field *out, struct error *err)                     \
    {                                                                                              \
        (void)reader;                                                                              \
        return json_is_string(value) ? type##_parse(json_string_value(value), out, err)            \
                                     : field_refuse(value, "a string", err);                       \
    }
#include "proto/tables/ops.def"

static enum status refuse_missing(const struct op *op, const char *key, struct error *err)
{
    return error_set(err, STATUS_BAD_REQUEST, "missing; %s needs the field \"%s\"",
                     op_names[op->kind], key);
}

/* Reads one field into *member, or else runs `absent`. */
#define READ(key, type, member, absent)                                                            \
    value = field_get(object, key);                                                                \
    TRY(field_within(value ? field_read_##type(reader, value, member, err) : (absent), key, err));

enum { OUT_NONE, OUT_OPTIONAL, OUT_REQUIRED };

/* Defines read_NAME_fields for each op. */
#define OP(KIND, name, description, rows)                                                          \
    static enum status read_##name##_fields(const struct reader *reader, const json_t *object,     \
                                            struct op *op, struct error *err)                      \
    {                                                                                              \
        struct name##_op *own = &op->name;                                                         \
        const json_t *value = NULL;                                                                \
        rows return STATUS_OK; /* NOLINT(bugprone-macro-parentheses) */                            \
    }
#define REQUIRED(key, type, description) READ(#key, type, &own->key, refuse_missing(op, #key, err))
#define DEFAULT(key, type, literal, description)                                                   \
    READ(#key, type, &own->key, default_##type(literal, &own->key, err))
#define OPTIONAL(key, type, description) READ(#key, type, &own->key, STATUS_OK)
#define OUT(use)                                                                                   \
    READ("out", name, &op->out,                                                                    \
         OUT_##use == OUT_REQUIRED ? refuse_missing(op, "out", err) : STATUS_OK)
#include "proto/tables/ops.def"

static enum status read_fields(const struct reader *reader, const json_t *object, struct op *op,
                               struct error *err)
{
    static __typeof__(read_fields) *const readers[] = {
#define OP(KIND, name, description, rows) [OP_##KIND] = read_##name##_fields,
#include "proto/tables/ops.def"
    };
    return readers[op->kind](reader, object, op, err);
}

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
    size_t index = name_index(name, op_names, COUNT_OF(op_names));
    if (index < COUNT_OF(op_names)) {
        *out = (enum op_kind)index;
        return STATUS_OK;
    }
    if (!strcmp(name, "argsort"))
        return error_set(err, STATUS_BAD_REQUEST,
                         "unknown op \"argsort\"; use sort, and name its order with \"indices\"");
    const char *similar = name_similar(name, op_names, COUNT_OF(op_names));
    if (similar)
        return error_set(err, STATUS_BAD_REQUEST, "unknown op \"%.100s\"; did you mean \"%s\"?",
                         name, similar);
    return error_set(err, STATUS_BAD_REQUEST, "unknown op \"%.100s\"; the ops are: %s", name,
                     name_list(op_names, COUNT_OF(op_names)).chars);
}

enum status op_read(const struct reader *reader, const json_t *object, struct keys others,
                    struct op *out, struct error *err)
{
    if (!json_is_object(object))
        return field_refuse(object, "an op, which is an object", err);
    TRY(field_within(read_kind(json_object_get(object, "op"), &out->kind, err), "op", err));
    TRY(field_check_keys(object, op_keys[out->kind], others, err));
    reader->ops->has_run |= out->kind == OP_RUN;
    return read_fields(reader, object, out, err);
}

static enum status read_listed_op(const struct reader *reader, const json_t *value, void *out,
                                  struct error *err)
{
    return op_read(reader, value, (struct keys){(const char *[]){"op"}, 1}, out, err);
}

enum status field_read_ops(const struct reader *reader, const json_t *value, const struct ops **out,
                           struct error *err)
{
    if (!json_is_array(value))
        return field_refuse(value, "an array of ops", err);
    size_t count = field_count_items(reader, value);
    if (count == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT, "empty; there must be at least one op");
    reader->ops->used += count;
    if (reader->ops->used > reader->ops->limit)
        return error_set(err, STATUS_TOO_LARGE,
                         "the job has %" PRIu64 ", and the limit is %" PRIu64
                         "; split the job, or raise --max-ops",
                         reader->ops->used, reader->ops->limit);

    struct op *items = ARENA_NEW(reader->arena, struct op, count);
    *out = IN_ARENA(struct ops, items, count);
    return field_read_items(reader, value, read_listed_op, items, sizeof *items, err);
}
