/* Parses an expression by recursive descent, with Python's grammar. EXPR_MAX_DEPTH bounds the
 * recursion. */
#include "proto/expr/expr.h"

#include <stdlib.h>
#include <string.h>

#include "proto/expr/words.h"

enum { FIRST_CAPACITY = 16 };

/* Of the operators that group from the left; the loosest first. */
enum precedence { NO_OPERATOR, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT };

static const struct infix {
    enum function function;
    enum precedence precedence;
} infixes[] = {
    {FUNCTION_ADD, SUM},
    {FUNCTION_SUBTRACT, SUM},
    {FUNCTION_MULTIPLY, PRODUCT},
    {FUNCTION_DIVIDE, PRODUCT},
    {FUNCTION_FLOOR_DIVIDE, PRODUCT},
    {FUNCTION_REMAINDER, PRODUCT},
    {FUNCTION_SHIFT_LEFT, SHIFT},
    {FUNCTION_SHIFT_RIGHT, SHIFT},
    {FUNCTION_AND, BIT_AND},
    {FUNCTION_XOR, BIT_XOR},
    {FUNCTION_OR, BIT_OR},
    {FUNCTION_EQUAL, COMPARISON},
    {FUNCTION_NOT_EQUAL, COMPARISON},
    {FUNCTION_LESS, COMPARISON},
    {FUNCTION_LESS_EQUAL, COMPARISON},
    {FUNCTION_GREATER, COMPARISON},
    {FUNCTION_GREATER_EQUAL, COMPARISON},
};

struct expr_parser {
    const char *text;
    enum expr_syntax syntax;
    struct expr_token token; /* The next to be taken. */
    unsigned taken;          /* The offset past the last token taken. */
    unsigned depth;
    struct expr expr;
    size_t capacity;
    size_t names_used;
    struct error *err;
};

/* A part that has been parsed. A constant gets a node only when another node refers to it, so
 * folding leaves none behind. */
struct subexpression {
    bool is_constant;
    struct expr_constant constant;
    unsigned node;         /* Unless it is a constant. */
    struct expr_span span; /* With any brackets around it. */
};

static enum status advance(struct expr_parser *parser)
{
    parser->taken = parser->token.column - 1 + (unsigned)parser->token.length;
    return token_next(parser->text, &parser->token, parser->err);
}

static bool at(const struct expr_parser *parser, const char *spelling)
{
    return token_is(&parser->token, spelling);
}

static enum status unexpected(const struct expr_parser *parser, const char *expected)
{
    return word_unexpected(&parser->token, expected, parser->syntax, parser->err);
}

static struct expr_span span_since(const struct expr_parser *parser, unsigned column)
{
    return (struct expr_span){column - 1, parser->taken};
}

static const char *keep_name(struct expr_parser *parser, const struct expr_token *token)
{
    char *name = parser->expr.names + parser->names_used;
    memcpy(name, token->start, (size_t)token->length);
    name[token->length] = '\0';
    parser->names_used += (size_t)token->length + 1;
    return name;
}

static enum status add_node(struct expr_parser *parser, const struct expr_node *node,
                            struct subexpression *out)
{
    struct expr *expr = &parser->expr;
    if (expr->count == EXPR_MAX_NODES)
        return expr_error(parser->err, STATUS_TOO_LARGE, node->column,
                          "the expression is over the limit of %d values and operations: split it, "
                          "with a temporary for each part",
                          EXPR_MAX_NODES);
    if (expr->count == parser->capacity) {
        size_t capacity = parser->capacity ? 2 * parser->capacity : FIRST_CAPACITY;
        struct expr_node *nodes = realloc(expr->nodes, capacity * sizeof *nodes);
        if (!nodes)
            return error_set(parser->err, STATUS_OUT_OF_MEMORY, "no memory for an expression");
        expr->nodes = nodes;
        parser->capacity = capacity;
    }
    expr->nodes[expr->count] = *node;
    *out = (struct subexpression){.node = (unsigned)expr->count++, .span = node->span};
    return STATUS_OK;
}

static enum status give_node(struct expr_parser *parser, struct subexpression *value)
{
    if (!value->is_constant)
        return STATUS_OK;
    struct expr_node node = {.kind = EXPR_NUMBER,
                             .span = value->span,
                             .column = value->span.start + 1,
                             .number = constant_number(value->constant)};
    return add_node(parser, &node, value);
}

static enum status add_argument(struct expr_parser *parser, struct expr_node *node,
                                struct subexpression value)
{
    if (node->arg_count == EXPR_MAX_ARGS)
        return expr_error(parser->err, STATUS_INVALID_ARGUMENT, node->column,
                          "a call or a list is over the limit of %d items", EXPR_MAX_ARGS);
    TRY(give_node(parser, &value));
    node->args[node->arg_count++] = value.node;
    return STATUS_OK;
}

/* Replaces *left with the operator's result. `right` is NULL for a sign. */
static enum status apply(struct expr_parser *parser, struct expr_node node,
                         struct subexpression *left, const struct subexpression *right)
{
    const struct subexpression *second = right ? right : left;
    bool is_sign = node.column <= left->span.start;
    node.span = span_since(parser, is_sign ? node.column : left->span.start + 1);
    if (node.kind == EXPR_FUNCTION && left->is_constant && second->is_constant &&
        constant_apply(node.function, left->constant, second->constant, &left->constant)) {
        left->span = node.span;
        return STATUS_OK;
    }
    TRY(add_argument(parser, &node, *left));
    if (right)
        TRY(add_argument(parser, &node, *right));
    return add_node(parser, &node, left);
}

static struct expr_node operator_node(const struct expr_parser *parser, enum function function)
{
    return (struct expr_node){
        .kind = EXPR_FUNCTION, .function = function, .column = parser->token.column};
}

/* If the next token is an infix operator, also starts its node. */
static enum precedence peek_infix(const struct expr_parser *parser, struct expr_node *node)
{
    if (parser->syntax == EXPR_SYNTAX_ARRAYS && at(parser, "@")) {
        *node = (struct expr_node){.kind = EXPR_MATMUL, .column = parser->token.column};
        return PRODUCT;
    }
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (at(parser, function_spelling(infixes[i].function))) {
            *node = operator_node(parser, infixes[i].function);
            return infixes[i].precedence;
        }
    }
    return NO_OPERATOR;
}

static enum status parse_expression(struct expr_parser *parser, struct subexpression *out);

/* Takes "name=" if that comes next. Any call may have it, so that the error can be the call's. */
static enum status parse_keyword(struct expr_parser *parser, const char **out)
{
    struct expr_token next = parser->token;
    if (next.kind != TOKEN_NAME)
        return STATUS_OK;
    TRY(token_next(parser->text, &next, parser->err));
    if (!token_is(&next, "="))
        return STATUS_OK;
    *out = keep_name(parser, &parser->token);
    parser->token = next;
    return advance(parser);
}

static enum status parse_item(struct expr_parser *parser, struct expr_node *node)
{
    const char *keyword = NULL;
    if (node->kind == EXPR_CALL)
        TRY(parse_keyword(parser, &keyword));
    struct subexpression item;
    TRY(parse_expression(parser, &item));
    TRY(add_argument(parser, node, item));
    parser->expr.nodes[node->args[node->arg_count - 1]].keyword = keyword;
    return STATUS_OK;
}

/* From the opening bracket, or from a comma, to past the closing bracket. */
static enum status parse_items(struct expr_parser *parser, struct expr_node *node,
                               const char *closing)
{
    do {
        TRY(advance(parser));
        if (!at(parser, closing))
            TRY(parse_item(parser, node));
    } while (at(parser, ","));
    if (!at(parser, closing))
        return unexpected(parser, closing[0] == ')' ? "\",\" or \")\"" : "\",\" or \"]\"");
    return advance(parser);
}

/* With EXPR_SYNTAX_ARRAYS a name stops short of any ".T" at its end, which is read on its own. */
static void trim_transposes(struct expr_token *token)
{
    while (token->length > 2 && memcmp(token->start + token->length - 2, ".T", 2) == 0)
        token->length -= 2;
}

static enum status parse_name_or_call(struct expr_parser *parser, struct subexpression *out)
{
    struct expr_node node = {.kind = EXPR_NAME,
                             .column = parser->token.column,
                             .name = keep_name(parser, &parser->token)};
    TRY(advance(parser));
    if (at(parser, "(")) {
        node.kind = EXPR_CALL;
        TRY(parse_items(parser, &node, ")"));
        TRY(word_resolve_call(&node, parser->expr.nodes, parser->syntax, parser->err));
    } else {
        node.number = word_constant(node.name);
    }
    node.span = span_since(parser, node.column);
    return add_node(parser, &node, out);
}

static enum status parse_list(struct expr_parser *parser, struct expr_node list,
                              const char *closing, struct subexpression *out)
{
    TRY(parse_items(parser, &list, closing));
    list.span = span_since(parser, list.column);
    return add_node(parser, &list, out);
}

static enum status parse_brackets(struct expr_parser *parser, struct subexpression *out)
{
    struct expr_node list = {.kind = EXPR_LIST, .column = parser->token.column};
    if (at(parser, "["))
        return parse_list(parser, list, "]", out);
    TRY(advance(parser));
    TRY(parse_expression(parser, out));
    if (parser->syntax == EXPR_SYNTAX_ARRAYS && at(parser, ",")) {
        TRY(add_argument(parser, &list, *out));
        return parse_list(parser, list, ")", out);
    }
    return at(parser, ")") ? advance(parser) : unexpected(parser, "an operator or \")\"");
}

static enum status parse_word(struct expr_parser *parser, struct subexpression *out)
{
    struct expr_node node = {.kind = EXPR_WORD, .column = parser->token.column};
    const char *quote = at(parser, "'") ? "'" : "\"";
    TRY(advance(parser));
    if (parser->token.kind != TOKEN_NAME)
        return unexpected(parser, "a word");
    node.name = keep_name(parser, &parser->token);
    TRY(advance(parser));
    if (!at(parser, quote))
        return unexpected(parser, "the closing quote");
    TRY(advance(parser));
    node.span = span_since(parser, node.column);
    return add_node(parser, &node, out);
}

static enum status parse_atom(struct expr_parser *parser, struct subexpression *out)
{
    const struct expr_token *token = &parser->token;
    if (token->kind == TOKEN_NUMBER) {
        *out = (struct subexpression){.is_constant = true, .constant = token->value};
        return advance(parser);
    }
    if (token->kind == TOKEN_NAME && parser->syntax == EXPR_SYNTAX_ARRAYS)
        trim_transposes(&parser->token);
    if (token->kind == TOKEN_NAME && !word_is_reserved(token))
        return parse_name_or_call(parser, out);
    if (at(parser, "(") || (parser->syntax == EXPR_SYNTAX_ARRAYS && at(parser, "[")))
        return parse_brackets(parser, out);
    if (parser->syntax == EXPR_SYNTAX_ARRAYS && (at(parser, "'") || at(parser, "\"")))
        return parse_word(parser, out);
    return unexpected(parser, "a name, a number or \"(\"");
}

static enum status parse_transpose(struct expr_parser *parser, struct subexpression *value)
{
    struct expr_node call = {
        .kind = EXPR_CALL, .name = "transpose", .column = parser->token.column};
    TRY(advance(parser));
    trim_transposes(&parser->token);
    if (!at(parser, "T"))
        return unexpected(parser, "\"T\", since values have no methods");
    TRY(advance(parser));
    return apply(parser, call, value, NULL);
}

/* One item between the brackets of an index: an expression, a slice or an ellipsis. */
static enum status parse_subscript(struct expr_parser *parser, struct subexpression *out)
{
    static const char *const parts[] = {"start", "stop", "step"};
    struct expr_node node = {.kind = EXPR_SLICE, .column = parser->token.column};
    if (at(parser, "...")) {
        node.kind = EXPR_ELLIPSIS;
        TRY(advance(parser));
    }
    for (size_t part = 0; node.kind == EXPR_SLICE && part < COUNT_OF(parts); part++) {
        if (part > 0 && !at(parser, ":"))
            break;
        if (part > 0)
            TRY(advance(parser));
        if (at(parser, ":") || (part > 0 && (at(parser, ",") || at(parser, "]"))))
            continue;
        TRY(parse_expression(parser, out));
        if (part == 0 && !at(parser, ":"))
            return STATUS_OK;
        TRY(add_argument(parser, &node, *out));
        parser->expr.nodes[node.args[node.arg_count - 1]].keyword = parts[part];
    }
    node.span = span_since(parser, node.column);
    return add_node(parser, &node, out);
}

static enum status parse_index(struct expr_parser *parser, struct subexpression *value)
{
    struct expr_node node = {.kind = EXPR_INDEX, .column = parser->token.column};
    TRY(add_argument(parser, &node, *value));
    do {
        TRY(advance(parser));
        if (node.arg_count > 1 && at(parser, "]"))
            break;
        struct subexpression item = {0};
        TRY(parse_subscript(parser, &item));
        TRY(add_argument(parser, &node, item));
    } while (at(parser, ","));
    if (!at(parser, "]"))
        return unexpected(parser, "\",\" or \"]\"");
    TRY(advance(parser));
    node.span = span_since(parser, value->span.start + 1);
    return add_node(parser, &node, value);
}

static enum status parse_suffixes(struct expr_parser *parser, struct subexpression *value)
{
    while (parser->syntax == EXPR_SYNTAX_ARRAYS && (at(parser, ".") || at(parser, "[")))
        TRY(at(parser, ".") ? parse_transpose(parser, value) : parse_index(parser, value));
    return STATUS_OK;
}

static enum status parse_factor(struct expr_parser *parser, struct subexpression *out);

static enum status parse_signed(struct expr_parser *parser, struct subexpression *out)
{
    bool plus = at(parser, "+");
    struct expr_node node =
        operator_node(parser, at(parser, "~") ? FUNCTION_INVERT : FUNCTION_NEGATE);
    TRY(advance(parser));
    TRY(parse_factor(parser, out));
    if (!plus)
        return apply(parser, node, out, NULL);
    out->span = span_since(parser, node.column);
    return STATUS_OK;
}

/* A power binds tighter than a sign on its left, but its exponent may have one. */
static enum status parse_power(struct expr_parser *parser, struct subexpression *out)
{
    unsigned column = parser->token.column;
    TRY(parse_atom(parser, out));
    out->span = span_since(parser, column);
    TRY(parse_suffixes(parser, out));
    if (!at(parser, "**"))
        return STATUS_OK;
    struct expr_node node = operator_node(parser, FUNCTION_POW);
    struct subexpression exponent;
    TRY(advance(parser));
    TRY(parse_factor(parser, &exponent));
    return apply(parser, node, out, &exponent);
}

/* Every kind of nesting passes through here. */
static enum status parse_factor(struct expr_parser *parser, struct subexpression *out)
{
    *out = (struct subexpression){0};
    if (parser->depth > EXPR_MAX_DEPTH)
        return expr_error(parser->err, STATUS_INVALID_ARGUMENT, parser->token.column,
                          "the expression is nested over the depth limit of %d: split it, with a "
                          "temporary for each part",
                          EXPR_MAX_DEPTH);
    parser->depth++;
    bool sign = at(parser, "-") || at(parser, "+") || at(parser, "~");
    enum status status = sign ? parse_signed(parser, out) : parse_power(parser, out);
    parser->depth--;
    return status;
}

/* Takes the operators that bind tighter than `floor`. */
static enum status parse_above(struct expr_parser *parser, enum precedence floor,
                               struct subexpression *out)
{
    TRY(parse_factor(parser, out));
    struct expr_node node;
    for (enum precedence precedence; (precedence = peek_infix(parser, &node)) > floor;) {
        struct subexpression right;
        TRY(advance(parser));
        TRY(parse_above(parser, precedence, &right));
        TRY(apply(parser, node, out, &right));
    }
    return STATUS_OK;
}

/* a < b < c is (a < b) & (b < c), with one b. */
static enum status parse_expression(struct expr_parser *parser, struct subexpression *out)
{
    TRY(parse_above(parser, COMPARISON, out));
    struct subexpression left = *out;
    struct expr_node node;
    for (bool first = true; peek_infix(parser, &node) == COMPARISON; first = false) {
        struct expr_node both = operator_node(parser, FUNCTION_AND);
        struct subexpression right;
        TRY(advance(parser));
        TRY(parse_above(parser, COMPARISON, &right));
        TRY(apply(parser, node, &left, &right));
        if (first)
            *out = left;
        else
            TRY(apply(parser, both, out, &left));
        left = right;
    }
    return STATUS_OK;
}

static enum status parse_all(struct expr_parser *parser)
{
    struct subexpression root;
    TRY(token_next(parser->text, &parser->token, parser->err));
    TRY(parse_expression(parser, &root));
    if (parser->token.kind != TOKEN_END)
        return unexpected(parser, "an operator");
    return give_node(parser, &root);
}

enum status expr_parse(const char *text, enum expr_syntax syntax, struct expr *out,
                       struct error *err)
{
    struct expr_parser parser = {.text = text, .token.start = text, .syntax = syntax, .err = err};
    /* Something stands between any two names, which leaves room for each one's NUL. */
    parser.expr.names = malloc(strnlen(text, EXPR_MAX_BYTES) + 1);
    if (!parser.expr.names)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for an expression");
    enum status status = parse_all(&parser);
    if (status == STATUS_OK)
        *out = parser.expr;
    else
        expr_free(&parser.expr);
    return status;
}

void expr_free(struct expr *expr)
{
    free(expr->nodes);
    free(expr->names);
    *expr = (struct expr){0};
}
