/* Expressions: the tree is as proto/expr/expr.h promises, and each node's text parses by itself. */
#include "fuzz.h"
#include "proto/expr/expr.h"

static const unsigned arities[] = {
#define X(name, spelling, glsl, arity, typing) [FUNCTION_##name] = (arity),
#include "proto/tables/functions.def"
#undef X
};

static void check_node(const struct expr_node *node, enum expr_syntax syntax, size_t length)
{
    assert(node->span.start < node->span.end && node->span.end <= length);
    assert(node->column >= 1 && node->column <= length);
    assert(node->arg_count <= EXPR_MAX_ARGS);
    assert(syntax == EXPR_SYNTAX_ARRAYS || (node->kind <= EXPR_CAST && !node->keyword));
    if (node->kind == EXPR_NUMBER)
        assert(node->arg_count == 0 && node->number.dtype != DTYPE_NONE);
    if (node->kind == EXPR_NAME || node->kind == EXPR_CALL)
        assert(*node->name && is_utf8(node->name));
    if (node->kind == EXPR_FUNCTION)
        assert(node->arg_count == arities[node->function]);
    if (node->kind == EXPR_CAST)
        assert(node->arg_count == 1 && node->dtype != DTYPE_NONE);
}

static void check_tree(const struct expr *expr, enum expr_syntax syntax, size_t length)
{
    assert(expr->count >= 1 && expr->count <= EXPR_MAX_NODES);
    unsigned uses[EXPR_MAX_NODES] = {0};
    for (size_t i = 0; i < expr->count; i++) {
        const struct expr_node *node = &expr->nodes[i];
        check_node(node, syntax, length);
        for (unsigned a = 0; a < node->arg_count; a++) {
            assert(node->args[a] < i);
            const struct expr_span *inner = &expr->nodes[node->args[a]].span;
            assert(inner->start >= node->span.start && inner->end <= node->span.end);
            uses[node->args[a]]++;
        }
    }
    for (size_t i = 0; i + 1 < expr->count; i++)
        assert(uses[i] == 1 || uses[i] == 2);
}

static void check_span(const char *text, const struct expr_node *node, enum expr_syntax syntax)
{
    if (node->kind == EXPR_SLICE || node->kind == EXPR_ELLIPSIS)
        return;
    char *part = strndup(text + node->span.start, node->span.end - node->span.start);
    struct expr alone;
    struct error err;
    assert(expr_parse(part, syntax, &alone, &err) == STATUS_OK);
    const struct expr_node *root = &alone.nodes[alone.count - 1];
    assert(root->kind == node->kind && root->arg_count == node->arg_count);
    assert(root->kind != EXPR_FUNCTION || root->function == node->function);
    assert(root->kind != EXPR_NUMBER || root->number.dtype == node->number.dtype);
    expr_free(&alone);
    free(part);
}

void fuzz_one(const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);
    enum expr_syntax syntax = fuzz_choice(2) ? EXPR_SYNTAX_ARRAYS : EXPR_SYNTAX_ELEMENTWISE;
    struct expr expr;
    struct error err;
    enum status status = expr_parse(text, syntax, &expr, &err);
    if (status == STATUS_OK) {
        check_tree(&expr, syntax, strlen(text));
        check_span(text, &expr.nodes[fuzz_choice(expr.count)], syntax);
        expr_free(&expr);
    } else {
        check_refusal(status, &err);
    }
    free(text);
}
