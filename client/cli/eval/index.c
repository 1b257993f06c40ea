/* An index becomes a slice, for its slices and integers, and a reshape, which drops and adds axes.
 * The axes that arrays index are then merged into one, which a gather or a compress picks from. */
#include "cli/eval/index.h"

#include <inttypes.h>
#include <string.h>

enum item_kind { ITEM_SLICE, ITEM_INTEGER, ITEM_NEW_AXIS, ITEM_ELLIPSIS, ITEM_ARRAY, ITEM_MASK };

struct item {
    enum item_kind kind;
    unsigned column;
    int64_t start, stop;  /* An integer is `start`. */
    gpuserve_slice slice; /* Points to those. */
    gpuserve_operand array;
    struct shape mask_shape;
    unsigned axis, span; /* The axes of x that it takes. */
    int64_t extent;      /* For an array or a mask, the elements in those axes. */
    unsigned place;      /* For an array or a mask, its axis after the reshape. */
};

struct indexing {
    struct eval_writer *writer;
    size_t node;
    struct item items[EXPR_MAX_ARGS]; /* With one ellipsis, which is last if the user gave none. */
    unsigned count;
    gpuserve_operand x; /* The result so far. */
    unsigned rank;
    int64_t extents[SHAPE_MAX_RANK + EXPR_MAX_ARGS];
};

#define REFUSE(writer, column, ...)                                                                \
    expr_error((writer)->err, STATUS_INVALID_ARGUMENT, column, __VA_ARGS__)

static bool picks(const struct item *item)
{
    return item->kind == ITEM_ARRAY || item->kind == ITEM_MASK;
}

static enum status read_slice(struct eval_writer *writer, const struct expr_node *node,
                              struct item *item)
{
    for (unsigned i = 0; i < node->arg_count; i++) {
        const struct expr_node *part = &writer->nodes[node->args[i]];
        int64_t value = 0;
        if (node_is_none(part))
            continue;
        if (!node_read_integer(part, &value))
            return REFUSE(writer, part->column, "a slice's %s must be written out, as an integer",
                          part->keyword);
        if (strcmp(part->keyword, "start") == 0) {
            item->start = value;
            item->slice.start = &item->start;
        } else if (strcmp(part->keyword, "stop") == 0) {
            item->stop = value;
            item->slice.stop = &item->stop;
        } else if (value == 0) {
            return REFUSE(writer, part->column,
                          "a slice's step must be positive or negative, not 0");
        } else {
            item->slice.step = value;
        }
    }
    return STATUS_OK;
}

/* Leaves a mask as ITEM_ARRAY, since its dtype is not known yet. */
static enum status read_item(struct eval_writer *writer, size_t index, struct item *item)
{
    const struct expr_node *node = &writer->nodes[index];
    *item = (struct item){.kind = ITEM_SLICE, .column = node->span.start + 1, .span = 1};
    if (node->kind == EXPR_SLICE)
        return read_slice(writer, node, item);
    if (node->kind == EXPR_ELLIPSIS || node_is_none(node)) {
        item->kind = node->kind == EXPR_ELLIPSIS ? ITEM_ELLIPSIS : ITEM_NEW_AXIS;
        item->span = 0;
        return STATUS_OK;
    }
    if (node->kind == EXPR_NUMBER && node->number.dtype != DTYPE_BOOL) {
        item->kind = ITEM_INTEGER;
        return node_read_integer(node, &item->start)
                   ? STATUS_OK
                   : REFUSE(writer, item->column,
                            "a number in an index must be an integer that fits i64");
    }
    if (node->kind == EXPR_LIST && writer->params->text[node->span.start] == '(')
        return REFUSE(writer, item->column,
                      "a tuple is no index; write x[0, 1] for two axes, or x[[0, 1]] for two rows");
    item->kind = ITEM_ARRAY;
    return writer_array(writer, index, &item->array);
}

static enum status read_items(struct indexing *indexing)
{
    struct eval_writer *writer = indexing->writer;
    const struct expr_node *node = &writer->nodes[indexing->node];
    bool has_ellipsis = false;
    for (unsigned i = 1; i < node->arg_count; i++) {
        struct item *item = &indexing->items[indexing->count++];
        TRY(read_item(writer, node->args[i], item));
        if (item->kind == ITEM_ELLIPSIS && has_ellipsis)
            return REFUSE(writer, item->column,
                          "an index can have only one ...; write : for each other axis");
        has_ellipsis |= item->kind == ITEM_ELLIPSIS;
    }
    if (!has_ellipsis)
        indexing->items[indexing->count++] = (struct item){.kind = ITEM_ELLIPSIS};
    return STATUS_OK;
}

static enum status find_masks(struct indexing *indexing)
{
    for (struct item *item = indexing->items; item < indexing->items + indexing->count; item++) {
        struct array_type type = {0};
        if (item->kind == ITEM_ARRAY)
            TRY(writer_ask_type(indexing->writer, item->array, &type));
        if (type.dtype == DTYPE_BOOL) {
            item->kind = ITEM_MASK;
            item->mask_shape = type.shape;
            item->span = type.shape.rank;
        }
    }
    return STATUS_OK;
}

/* Checks an item against the axes that it takes, and turns an integer into a slice. */
static enum status fit_item(struct eval_writer *writer, const struct shape *shape,
                            struct item *item)
{
    struct shape taken = {.rank = item->span};
    memcpy(taken.dims, shape->dims + item->axis, item->span * sizeof *taken.dims);
    item->extent = (int64_t)shape_count(&taken);
    if (item->kind == ITEM_MASK && !shape_equal(&item->mask_shape, &taken))
        return REFUSE(writer, item->column,
                      "the mask is %s, and must be %s, as the axes that it indexes are",
                      shape_text(&item->mask_shape).chars, shape_text(&taken).chars);
    if (item->kind != ITEM_INTEGER)
        return STATUS_OK;
    if (item->start < -item->extent || item->start >= item->extent)
        return REFUSE(writer, item->column,
                      "the index %" PRId64 " is out of range for axis %u of %s", item->start,
                      item->axis, shape_text(shape).chars);
    item->start += item->start < 0 ? item->extent : 0;
    item->stop = item->start + 1;
    item->slice = (gpuserve_slice){.start = &item->start, .stop = &item->stop};
    return STATUS_OK;
}

static enum status assign_axes(struct indexing *indexing, const struct shape *shape)
{
    struct eval_writer *writer = indexing->writer;
    unsigned taken = 0, axis = 0;
    for (unsigned i = 0; i < indexing->count; i++)
        taken += indexing->items[i].span;
    if (taken > shape->rank)
        return REFUSE(writer, writer->nodes[indexing->node].column,
                      "the index takes %u axes, and the array, which is %s, has %u", taken,
                      shape_text(shape).chars, shape->rank);
    for (struct item *item = indexing->items; item < indexing->items + indexing->count; item++) {
        item->axis = axis;
        item->span = item->kind == ITEM_ELLIPSIS ? shape->rank - taken : item->span;
        axis += item->span;
        TRY(fit_item(writer, shape, item));
    }
    return STATUS_OK;
}

/* Adds the slice if any axis is cut, and updates the shape. */
static enum status cut(struct indexing *indexing, struct array_type *type)
{
    gpuserve_slice slices[SHAPE_MAX_RANK] = {0};
    size_t count = 0;
    for (unsigned i = 0; i < indexing->count; i++) {
        const struct item *item = &indexing->items[i];
        if (item->slice.start || item->slice.stop || item->slice.step) {
            slices[item->axis] = item->slice;
            count = item->axis + 1;
        }
    }
    if (count == 0)
        return STATUS_OK;
    const char *out = writer_step(indexing->writer, "slice", indexing->node);
    GPUSERVE_ADD(indexing->writer->job->ops, slice, .x = indexing->x, .slices = {count, slices},
                 .out = out);
    indexing->x = (gpuserve_operand){.name = out};
    return writer_ask_type(indexing->writer, indexing->x, type);
}

/* Finds the extents that leave no axis for an integer, and one for each array, mask and None. */
static void lay_out(struct indexing *indexing, const struct shape *shape)
{
    for (struct item *item = indexing->items; item < indexing->items + indexing->count; item++) {
        item->place = indexing->rank;
        if (picks(item) || item->kind == ITEM_NEW_AXIS)
            indexing->extents[indexing->rank++] = item->extent;
        else if (item->kind != ITEM_INTEGER)
            for (unsigned i = 0; i < item->span; i++)
                indexing->extents[indexing->rank++] = (int64_t)shape->dims[item->axis + i];
    }
}

static const char *name_output(struct eval_writer *writer, const char *op, size_t node,
                               bool is_result)
{
    return is_result ? writer_result(writer, op, node, false).out : writer_step(writer, op, node);
}

static void reshape(struct indexing *indexing, bool is_result)
{
    const char *out = name_output(indexing->writer, "reshape", indexing->node, is_result);
    GPUSERVE_ADD(indexing->writer->job->ops, reshape, .x = indexing->x,
                 .shape = {indexing->rank, indexing->extents}, .out = out);
    indexing->x = (gpuserve_operand){.name = out};
}

/* NumPy counts an integer as an array here, and even an empty ellipsis as something between. */
static bool arrays_are_adjacent(const struct indexing *indexing)
{
    unsigned runs = 0;
    bool in_run = false;
    for (unsigned i = 0; i < indexing->count; i++) {
        bool counts = picks(&indexing->items[i]) || indexing->items[i].kind == ITEM_INTEGER;
        runs += counts && !in_run;
        in_run = counts;
    }
    return runs == 1;
}

static void move_to_front(struct indexing *indexing, const struct item *const *arrays,
                          unsigned count)
{
    int64_t order[COUNT_OF(indexing->extents)], extents[COUNT_OF(order)];
    for (unsigned axis = 0, moved = 0; axis < indexing->rank; axis++) {
        bool moves = moved < count && arrays[moved]->place == axis;
        unsigned to = moves ? moved++ : count + axis - moved;
        order[to] = axis;
        extents[to] = indexing->extents[axis];
    }
    memcpy(indexing->extents, extents, indexing->rank * sizeof *extents);
    const char *out = writer_step(indexing->writer, "transpose", indexing->node);
    GPUSERVE_ADD(indexing->writer->job->ops, transpose, .x = indexing->x,
                 .axes = {indexing->rank, order}, .out = out);
    indexing->x = (gpuserve_operand){.name = out};
}

static void merge_axes(struct indexing *indexing, unsigned first, unsigned count)
{
    int64_t *extents = indexing->extents;
    for (unsigned i = 1; i < count; i++)
        extents[first] *= extents[first + i];
    memmove(extents + first + 1, extents + first + count,
            (indexing->rank - first - count) * sizeof *extents);
    indexing->rank -= count - 1;
    reshape(indexing, false);
}

/* The count comes from an earlier job. If the mask has changed since, the slice starts at -1, and
 * so the job fails instead of giving too few elements or too many. */
enum status eval_select(struct eval_writer *writer, size_t node,
                        const struct eval_selection *selection, gpuserve_operand *out)
{
    gpuserve_ops *ops = writer->job->ops;
    int64_t count = 0;
    TRY(writer_ask_count(writer, selection->mask, &count));
    const char *padded = writer_step(writer, "compress", node), *found = writer_temporary(writer);
    GPUSERVE_ADD(ops, compress, .x = selection->x, .mask = selection->mask,
                 .axis = GPUSERVE_INTEGERS(selection->axis), .count = found, .out = padded);
    const char *start = writer_step(writer, "map", node);
    GPUSERVE_ADD(ops, map, .expr = "-i64(found != counted)",
                 .inputs = GPUSERVE_LIST(gpuserve_input, {"found", {.name = found}},
                                         {"counted", {.integer = &count}}),
                 .out = start);

    gpuserve_window windows[SHAPE_MAX_RANK] = {0};
    windows[selection->axis] = (gpuserve_window){.start.name = start, .size.integer = &count};
    *out = (gpuserve_operand){.name = name_output(writer, "slice", node, selection->is_result)};
    GPUSERVE_ADD(ops, slice, .x.name = padded, .named_slices = {selection->axis + 1, windows},
                 .out = out->name);
    return STATUS_OK;
}

/* Gives an array's or a mask's positions, from 0 up. Picking them from a range checks each against
 * its own axis, which could not be done once the axes are merged. */
static enum status positions_of(struct indexing *indexing, const struct item *item,
                                gpuserve_operand *out)
{
    struct eval_writer *writer = indexing->writer;
    const gpuserve_operand range = {.name = writer_step(writer, "arange", indexing->node)};
    GPUSERVE_ADD(writer->job->ops, arange, .stop.integer = &item->extent,
                 .dtype = GPUSERVE_DTYPE_I64, .out = range.name);
    if (item->kind == ITEM_MASK) {
        const struct eval_selection selection = {
            .x = range, .mask = writer_flatten(writer, indexing->node, item->array)};
        return eval_select(writer, indexing->node, &selection, out);
    }
    *out = (gpuserve_operand){.name = writer_step(writer, "gather", indexing->node)};
    GPUSERVE_ADD(writer->job->ops, gather, .x = range, .index = item->array, .out = out->name);
    return STATUS_OK;
}

/* Broadcasts several arrays into one index for their merged axis. */
static enum status combine(struct indexing *indexing, const struct item *const *arrays,
                           unsigned count, gpuserve_operand *out)
{
    TRY(positions_of(indexing, arrays[0], out));
    for (unsigned i = 1; i < count; i++) {
        gpuserve_input inputs[] = {
            {"outer", *out}, {"extent", {.integer = &arrays[i]->extent}}, {.key = "inner"}};
        TRY(positions_of(indexing, arrays[i], &inputs[2].operand));
        *out = (gpuserve_operand){.name = writer_step(indexing->writer, "map", indexing->node)};
        GPUSERVE_ADD(indexing->writer->job->ops, map, .expr = "outer * extent + inner",
                     .inputs = {COUNT_OF(inputs), inputs}, .out = out->name);
    }
    return STATUS_OK;
}

static enum status pick(struct indexing *indexing, const struct item *const *arrays, unsigned count)
{
    struct eval_writer *writer = indexing->writer;
    unsigned axis = arrays[0]->place;
    if (!arrays_are_adjacent(indexing)) {
        move_to_front(indexing, arrays, count);
        axis = 0;
    }
    gpuserve_operand index = arrays[0]->array;
    if (count > 1) {
        merge_axes(indexing, axis, count);
        TRY(combine(indexing, arrays, count, &index));
    } else if (arrays[0]->kind == ITEM_MASK) {
        const struct eval_selection selection = {
            indexing->x, writer_flatten(writer, indexing->node, index), axis, .is_result = true};
        return eval_select(writer, indexing->node, &selection, &indexing->x);
    }
    const char *out = name_output(writer, "gather", indexing->node, true);
    GPUSERVE_ADD(writer->job->ops, gather, .x = indexing->x, .index = index,
                 .axis = GPUSERVE_INTEGERS(axis), .out = out);
    return STATUS_OK;
}

enum status eval_index_write(struct eval_writer *writer, size_t node)
{
    struct indexing indexing = {.writer = writer, .node = node};
    struct array_type type;
    TRY(writer_array(writer, writer->nodes[node].args[0], &indexing.x));
    TRY(read_items(&indexing));
    TRY(writer_ask_type(writer, indexing.x, &type));
    TRY(find_masks(&indexing));
    TRY(assign_axes(&indexing, &type.shape));
    TRY(cut(&indexing, &type));
    lay_out(&indexing, &type.shape);
    if (indexing.rank > SHAPE_MAX_RANK)
        return REFUSE(writer, writer->nodes[node].column,
                      "the index makes %u axes, and the limit is %d; use None less often",
                      indexing.rank, SHAPE_MAX_RANK);

    const struct item *arrays[EXPR_MAX_ARGS];
    unsigned count = 0;
    for (unsigned i = 0; i < indexing.count; i++)
        if (picks(&indexing.items[i]))
            arrays[count++] = &indexing.items[i];
    reshape(&indexing, count == 0);
    return count == 0 ? STATUS_OK : pick(&indexing, arrays, count);
}
