/* Serialises each member of a node that the checker sets and a later pass reads. */
#include "plan/passes/structure.h"

#include <string.h>

#include "plan/kernels/user_kernel.h"

#define APPEND(out, value) text_append_bytes(out, &(value), sizeof(value))
#define APPEND_SOME(out, array, count) text_append_bytes(out, array, (count) * sizeof *(array))

static void append_string(struct text *out, const char *string)
{
    text_append_bytes(out, string, strlen(string) + 1);
}

static void describe_window(const struct node *node, struct text *out)
{
    const struct reindex *reindex = node->reindex;
    const uint64_t start[] = {node->start.shift, node->start.unaligned, node->start.offset};
    APPEND(out, start);
    APPEND_SOME(out, reindex->from, reindex->shape.rank);
    APPEND_SOME(out, reindex->steps, reindex->shape.rank);
    APPEND_SOME(out, reindex->starts, node->args[0]->type.shape.rank);
}

static void describe_call(const struct user_call *call, struct text *out)
{
    const uint64_t words[] = {(uintptr_t)call->kernel->built, call->first_push};
    APPEND(out, words);
    APPEND(out, call->groups);
    append_string(out, call->kernel->name);
}

static void describe_loop(const struct plan_loop *loop, struct text *out)
{
    const uint32_t words[] = {loop->max_iterations, loop->ends_early};
    APPEND(out, words);
}

static void describe_particulars(const struct node *node, struct text *out)
{
    switch (node->kind) {
    case NODE_NUMBER:
        APPEND(out, node->scalar);
        break;
    case NODE_UPDATE:
    case NODE_REINDEX:
        if (node->reindex)
            describe_window(node, out);
        break;
    case NODE_CALL:
        append_string(out, node->function);
        break;
    case NODE_KERNEL:
    case NODE_SCATTER:
        APPEND(out, (uintptr_t){(uintptr_t)node->kernel.class});
        text_append_bytes(out, node->kernel.detail, node->kernel.detail_size);
        break;
    case NODE_RUN:
        describe_call(node->call, out);
        break;
    case NODE_LOOP_BEGIN:
        describe_loop(&node->loop->bounds, out);
        break;
    case NODE_WRITE_BACK:
        APPEND(out, node->carried->id);
        break;
    case NODE_INPUT:
    case NODE_CONSTANT:
    case NODE_INDEX:
    case NODE_BLANK:
    case NODE_RESHAPE:
    case NODE_CAST:
    case NODE_SECOND_OUTPUT:
    case NODE_CARRIED:
    case NODE_LOOP_END:
    case NODE_OUTCOME:
        break;
    }
}

/* The loop that a node is in follows from the order of the nodes. */
void structure_describe(const struct graph *graph, struct text *out)
{
    APPEND(out, graph->nodes.count);
    APPEND(out, graph->scalars.count);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        const struct shape *shape = &node->type.shape;
        const uint8_t head[] = {(uint8_t)node->kind,  (uint8_t)node->type.dtype,
                                (uint8_t)shape->rank, node->wanted,
                                node->kept,           node->output != NULL};
        const uint32_t words[] = {(uint32_t)node->op, node->arg_count};
        APPEND(out, head);
        APPEND(out, words);
        APPEND_SOME(out, shape->dims, shape->rank);
        for (unsigned a = 0; a < node->arg_count; a++)
            APPEND(out, node->args[a]->id);
        describe_particulars(node, out);
    }
}
