/* Packs a user's values into a kernel's blocks, by walking each type and value side by side. The
 * compiler limits how deep and how large a type can be. */
#include "plan/ops/block_layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "proto/json/json.h"
#include "proto/text/name.h"

unsigned data_dtypes(const struct data_type *type)
{
    if (type->kind != DATA_STRUCT)
        return type->kind == DATA_SCALAR ? 1U << type->dtype : data_dtypes(type->element);
    unsigned dtypes = 0;
    for (uint32_t i = 0; i < type->count; i++)
        dtypes |= data_dtypes(type->members[i].type);
    return dtypes;
}

bool data_is_open(const struct data_type *type)
{
    while (type->kind == DATA_STRUCT && type->count > 0)
        type = type->members[type->count - 1].type;
    return type->kind == DATA_ARRAY && type->count == 0;
}

static uint64_t count_scalars(const struct data_type *type)
{
    if (type->kind != DATA_STRUCT)
        return type->kind == DATA_SCALAR ? 1 : type->count * count_scalars(type->element);
    uint64_t count = 0;
    for (uint32_t i = 0; i < type->count; i++)
        count += count_scalars(type->members[i].type);
    return count;
}

/* Gives an element of an array type, or a member of a struct type. */
static struct data_member part_of(const struct data_type *type, uint32_t index)
{
    return type->kind == DATA_STRUCT
               ? type->members[index]
               : (struct data_member){.offset = index * type->stride, .type = type->element};
}

/* Gives each scalar of the type the next of the user's numbers. `next` is a 0-d cursor over them.
 */
static enum status spread(const struct data_type *type, struct tensor *next, char *out,
                          struct error *err)
{
    if (type->kind == DATA_SCALAR) {
        TRY(tensor_convert_exact(out, type->dtype, next, err));
        next->data = (char *)next->data + dtype_size(next->type.dtype);
        next->numerals = next->numerals ? next->numerals + 1 : NULL;
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < type->count; i++)
        TRY(spread(part_of(type, i).type, next, out + part_of(type, i).offset, err));
    return STATUS_OK;
}

static enum status pack_numbers(const struct data_type *type, const struct tensor *numbers,
                                char *out, struct error *err)
{
    uint64_t count = shape_count(&numbers->type.shape);
    if (count != count_scalars(type))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the kernel takes %" PRIu64 " number%s here, and this has %" PRIu64,
                         count_scalars(type), count_scalars(type) == 1 ? "" : "s", count);
    struct tensor first = *numbers;
    first.type.shape.rank = 0;
    return spread(type, &first, out, err);
}

static enum status pack_list(const struct data_type *type, const struct fields *list, char *out,
                             struct error *err)
{
    if (type->kind == DATA_SCALAR || list->count != type->count)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the kernel takes %" PRIu32 " %s here, and this is an array of %zu",
                         type->kind == DATA_SCALAR ? 1 : type->count,
                         type->kind == DATA_SCALAR ? "number" : "items", list->count);
    for (uint32_t i = 0; i < type->count; i++)
        if (fields_pack(part_of(type, i).type, &list->items[i], out + part_of(type, i).offset,
                        err) != STATUS_OK)
            return error_within(err, "/%" PRIu32, i);
    return STATUS_OK;
}

enum status fields_find(const char *what, const char *key, const char *const *known, size_t count,
                        size_t *out, struct error *err)
{
    *out = name_index(key, known, count);
    if (*out < count)
        return STATUS_OK;
    if (count > 0 && known[0][0])
        return error_set(err, STATUS_INVALID_ARGUMENT, "the kernel has no %s \"%.100s\"; %s", what,
                         key, name_hint(key, known, count).chars);
    return error_set(err, STATUS_INVALID_ARGUMENT, "the kernel has no %s \"%.100s\"; %s", what, key,
                     count > 0 ? "its module keeps no names, so give an array of values in order"
                               : "it has none at all, so leave this out");
}

static enum status pack_member(const struct data_type *type, const char *const *names,
                               const char *key, const struct fields *value, char *out,
                               struct error *err)
{
    size_t index = 0;
    TRY(fields_find("field", key, names, type->count, &index, err));
    return fields_pack(type->members[index].type, value, out + type->members[index].offset, err);
}

static enum status pack_object(const struct data_type *type, const struct fields *object, char *out,
                               struct error *err)
{
    if (type->kind != DATA_STRUCT)
        return error_set(err, STATUS_INVALID_ARGUMENT, "the kernel takes %s here, not an object",
                         type->kind == DATA_SCALAR ? "a number" : "an array");
    const char **names = (const char **)alloc_zeroed(type->count, sizeof *names);
    for (uint32_t i = 0; i < type->count; i++)
        names[i] = type->members[i].name;

    enum status status = STATUS_OK;
    for (size_t i = 0; i < object->count && status == STATUS_OK; i++)
        if (pack_member(type, names, object->keys[i], &object->items[i], out, err) != STATUS_OK)
            status = json_error_within_key(err, object->keys[i]);
    free((void *)names);
    return status;
}

enum status fields_pack(const struct data_type *type, const struct fields *value, void *out,
                        struct error *err)
{
    if (value->kind == FIELDS_NUMBERS)
        return pack_numbers(type, &value->numbers, out, err);
    return value->kind == FIELDS_LIST ? pack_list(type, value, out, err)
                                      : pack_object(type, value, out, err);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct constant_value *)a)->name,
                  ((const struct constant_value *)b)->name);
}

static enum status check_required(const struct interface *interface,
                                  const struct constant_value *values, size_t count,
                                  struct error *err)
{
    for (size_t i = 0; i < interface->constant_count; i++) {
        const struct constant_value wanted = {.name = interface->constants[i].name};
        if (interface->constants[i].required &&
            !bsearch(&wanted, values, count, sizeof *values, by_name))
            return error_set(
                err, STATUS_INVALID_ARGUMENT,
                "the constant \"%.100s\" has no default that can be used; give it a value in "
                "\"constants\"",
                wanted.name);
    }
    return STATUS_OK;
}

/* A key may be a constant's id in place of its name. */
static const char *name_of_constant(const struct interface *interface, const char *key)
{
    for (size_t i = 0; i < interface->constant_count; i++) {
        char id[sizeof "4294967295"];
        (void)snprintf(id, sizeof id, "%" PRIu32, interface->constants[i].id);
        if (interface->constants[i].has_id && strcmp(key, id) == 0)
            return interface->constants[i].name;
    }
    return key;
}

static enum status read_constant(const struct interface *interface, const char *const *names,
                                 const struct fields *value, struct constant_value *out,
                                 struct error *err)
{
    size_t index = 0;
    TRY(fields_find("constant", out->name, names, interface->constant_count, &index, err));
    const struct data_type type = {.kind = DATA_SCALAR, .dtype = interface->constants[index].dtype};
    return fields_pack(&type, value, &out->bits, err);
}

enum status fields_to_constants(const struct interface *interface, const struct fields *given,
                                struct arena *arena, struct constant_value **out, struct error *err)
{
    if (given && given->kind != FIELDS_OBJECT)
        return error_set(err, STATUS_BAD_REQUEST, "expected an object of values, by name");
    const char **names = ARENA_NEW(arena, const char *, interface->constant_count);
    for (size_t i = 0; i < interface->constant_count; i++)
        names[i] = interface->constants[i].name;

    size_t count = given ? given->count : 0;
    *out = ARENA_NEW(arena, struct constant_value, count);
    for (size_t i = 0; i < count; i++) {
        (*out)[i].name = name_of_constant(interface, given->keys[i]);
        if (read_constant(interface, names, &given->items[i], &(*out)[i], err) != STATUS_OK)
            return json_error_within_key(err, given->keys[i]);
    }
    qsort(*out, count, sizeof **out, by_name);
    for (size_t i = 1; i < count; i++)
        if (by_name(&(*out)[i - 1], &(*out)[i]) == 0)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "the constant \"%.100s\" is given by both its name and its id; "
                             "leave one out",
                             (*out)[i].name);
    return check_required(interface, *out, count, err);
}
