/* Builds a `run` op in an arena. */
#include "bench/harness/wgsl.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/system/numeric.h"
#include "kernels/files.h"

enum { DEFAULT_WORKGROUP = 256 };

const char *wgsl_source(const char *file)
{
    const struct embedded_file *found = embedded_find(&kernel_files, file);
    assert(found);
    return found->text;
}

const char *wgsl_edit(struct arena *arena, const char *source, const char *old_text,
                      const char *new_text)
{
    const char *place = strstr(source, old_text);
    assert(place);
    return arena_printf(arena, "%.*s%s%s", (int)(place - source), source, new_text,
                        place + strlen(old_text));
}

static const struct fields *numbers(struct arena *arena, const uint64_t *values, struct shape shape)
{
    struct fields *fields = ARENA_NEW(arena, struct fields, 1);
    fields->numbers =
        (struct tensor){.type = {DTYPE_I64, shape},
                        .data = arena_copy(arena, values, shape_count(&shape) * sizeof *values)};
    return fields;
}

static const struct arguments *bindings(struct arena *arena, const struct wgsl_call *call,
                                        const struct fields *uniform)
{
    struct argument *items = ARENA_NEW(arena, struct argument, WGSL_MAX_BUFFERS + 1);
    size_t count = 0;
    for (; count < WGSL_MAX_BUFFERS && call->buffers[count]; count++) {
        const struct operand operand = {.kind = OPERAND_NAME, .name = call->buffers[count]};
        items[count].operand = arena_copy(arena, &operand, sizeof operand);
    }
    if (uniform)
        items[count++].fields = uniform;
    return arena_copy(arena, &(struct arguments){.items = items, .count = count},
                      sizeof(struct arguments));
}

static const struct fields *constants(struct arena *arena, uint64_t workgroup)
{
    static const char *const keys[] = {"workgroup"};
    if (workgroup == 0 || workgroup == DEFAULT_WORKGROUP)
        return NULL; /* Giving it would cost a second compile. */
    const struct fields object = {.kind = FIELDS_OBJECT,
                                  .keys = keys,
                                  .items = numbers(arena, &workgroup, (struct shape){0}),
                                  .count = 1};
    return arena_copy(arena, &object, sizeof object);
}

struct op *wgsl_op(struct arena *arena, const struct wgsl_call *call)
{
    const struct fields *values =
        call->value_count ? numbers(arena, call->values, (struct shape){1, {call->value_count}})
                          : NULL;
    const int64_t extents[] = {(int64_t)call->groups[0], (int64_t)max_u64(call->groups[1], 1)};
    const struct integers groups = {arena_copy(arena, extents, sizeof extents), COUNT_OF(extents),
                                    NULL};
    const struct op op = {OP_RUN,
                          .run = {.source = call->source,
                                  .language = "wgsl",
                                  .entry = call->entry,
                                  .bindings = bindings(arena, call, call->uniform ? values : NULL),
                                  .push = call->uniform ? NULL : values,
                                  .constants = constants(arena, call->workgroup),
                                  .groups = arena_copy(arena, &groups, sizeof groups)}};
    return arena_copy(arena, &op, sizeof op);
}
