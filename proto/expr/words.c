/* What the words of an expression mean, and what to say of those that mean nothing. */
#include "proto/expr/words.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/text/name.h"

static const char *const spellings[] = {
#define X(name, spelling, glsl, arity, typing) spelling,
#include "proto/tables/functions.def"
#undef X
};

static const unsigned arities[] = {
#define X(name, spelling, glsl, arity, typing) arity,
#include "proto/tables/functions.def"
#undef X
};

struct hint {
    const char *words; /* Each has a space on either side. */
    const char *advice;
};

/* On integers these operators are bitwise, so the advice says how to get a bool first. */
#define AND_ADVICE "use & on bools, with brackets, as in (a > 0) & (b > 0) or bool(a) & bool(b)"
#define OR_ADVICE "use | on bools, with brackets, as in (a > 0) | (b > 0) or bool(a) | bool(b)"
#define NOT_ADVICE "use ~ on a bool, with brackets, as in ~(a > 0) or ~bool(a)"

static const struct hint keyword_hints[] = {
    {" and ", AND_ADVICE},
    {" or ", OR_ADVICE},
    {" not ", NOT_ADVICE},
    {" if else ", "use where(condition, a, b)"},
};

static const struct hint symbol_hints[] = {
    {" && ", AND_ADVICE},          {" || ", OR_ADVICE},
    {" ! ", NOT_ADVICE},           {" ? ", "use where(condition, a, b)"},
    {" = ", "to compare, use =="},
};

/* For what EXPR_SYNTAX_ELEMENTWISE leaves to the ops. */
static const struct hint op_hints[] = {
    {" @ matmul dot ", "use the matmul op"},
    {" sum mean prod argmin argmax var std norm logsumexp any all ", "use the reduce op"},
    {" attention softmax log_softmax layer_norm rms_norm top_k sort transpose reshape ",
     "use the op of that name"},
    {" [ ", "use the slice or gather op to index, and inputs for an array"},
};

/* Functions from elsewhere that are spelled nearly as one of ours is, and mean something else. */
static const struct hint formula_hints[] = {
    {" erfc ", "write 1 - erf(x), which loses digits for an x over 1"},
    {" exp10 ", "write 10.0 ** x"},
    {" sinc ", "write where(x == 0, 1, sin(pi * x) / (pi * x))"},
    {" cbrt ", "write sign(x) * abs(x) ** (1 / 3)"},
    {" logit ", "write log(x) - log1p(-x)"},
    {" logsigmoid log_sigmoid ", "write min(x, 0) - log1p(exp(-abs(x)))"},
    {" elu ", "write where(x > 0, x, expm1(x))"},
    {" selu ", "write 1.0507009873554805 * where(x > 0, x, 1.6732632423543772 * expm1(x))"},
    {" relu6 ", "write clamp(x, 0, 6)"},
    {" fmin ", "write where(isnan(a) | (b < a), b, a)"},
    {" fmax ", "write where(isnan(a) | (b > a), b, a)"},
    {" cot ", "write 1 / tan(x)"},
};

/* The array API standard's names for the operators. */
static const struct hint operator_name_hints[] = {
    {" add ", "write a + b"},
    {" subtract ", "write a - b"},
    {" multiply ", "write a * b"},
    {" divide ", "write a / b"},
    {" floor_divide ", "write a // b"},
    {" remainder ", "write a % b"},
    {" negative ", "write -x"},
    {" positive ", "write +x"},
    {" equal not_equal less less_equal greater greater_equal ", "use ==, !=, <, <=, > or >="},
    {" bitwise_and bitwise_or bitwise_xor bitwise_invert ", "use &, |, ^ or ~"},
    {" bitwise_left_shift bitwise_right_shift ", "use << or >>"},
    {" logical_and ", AND_ADVICE},
    {" logical_or ", OR_ADVICE},
    {" logical_not ", NOT_ADVICE},
    {" logical_xor ", "write bool(a) ^ bool(b)"},
};

/* The standard's names for functions that have another in functions.def. */
static const struct hint aliases[] = {
    {" maximum ", "max"}, {" minimum ", "min"}, {" clip ", "clamp"}};

/* For what EXPR_SYNTAX_ARRAYS has an operator for, or leaves to jobs. */
static const struct hint operator_hints[] = {
    {" matmul dot ", "for a product, write a @ b"},
    {" det ", "write slogdet(a)[0] * exp(slogdet(a)[1])"},
    {" inv ", "use solve(a, b)"},
};

/* Names from elsewhere, which the nearest spelling would not lead to ours. */
static const struct hint synonyms[] = {
    {" arcsinh ", "asinh"}, {" arccosh ", "acosh"}, {" arctanh ", "atanh"}, {" absolute ", "abs"},
    {" power ", "pow"},     {" ln ", "log"},        {" arcsin ", "asin"},   {" arccos ", "acos"},
    {" arctan ", "atan"},   {" float ", "f32"},     {" arctan2 ", "atan2"}, {" double ", "f64"},
    {" half ", "f16"},      {" int long ", "i64"},
};

static const char *find_advice(const struct hint *hints, size_t count, const char *word, int length)
{
    char spaced[24];
    if (snprintf(spaced, sizeof spaced, " %.*s ", length, word) >= (int)sizeof spaced)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (strstr(hints[i].words, spaced))
            return hints[i].advice;
    }
    return NULL;
}

#define ADVICE(hints, word, length) find_advice(hints, COUNT_OF(hints), word, (int)(length))

const char *function_spelling(enum function function)
{
    return spellings[function];
}

enum status expr_error(struct error *err, enum status status, unsigned column, const char *format,
                       ...)
{
    char detail[sizeof err->detail];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    return error_set(err, status, "column %u: %s", column, detail);
}

enum status expr_unknown_function(const struct expr_node *call, const char *const *others,
                                  size_t other_count, struct error *err)
{
    const char *dot = strrchr(call->name, '.');
    const char *word = dot ? dot + 1 : call->name;

    const char *known[COUNT_OF(spellings) + DTYPE_END + 1];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (spellings[i][0] >= 'a' && spellings[i][0] <= 'z')
            known[count++] = spellings[i];
    }
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++)
        known[count++] = dtype_name(dtype);
    if (other_count > 0)
        known[count++] = name_nearest(word, others, other_count);

    const char *formula = ADVICE(formula_hints, word, strlen(word));
    if (!formula)
        formula = ADVICE(operator_name_hints, word, strlen(word));
    if (formula)
        return expr_error(err, STATUS_INVALID_ARGUMENT, call->column,
                          "unknown function \"%.64s\"; %s", call->name, formula);
    const char *meant = ADVICE(synonyms, word, strlen(word));
    if (!meant && ADVICE(aliases, word, strlen(word)))
        meant = word;
    if (!meant)
        meant = name_similar(word, known, count);
    if (!meant) {
        const char *advice = ADVICE(operator_hints, word, strlen(word));
        return expr_error(err, STATUS_INVALID_ARGUMENT, call->column,
                          "unknown function \"%.64s\"; %s", call->name,
                          advice ? advice : "docs/reference/expressions.md lists the functions");
    }
    return expr_error(err, STATUS_INVALID_ARGUMENT, call->column,
                      "unknown function \"%.64s\"; did you mean %s(...)?%s", call->name, meant,
                      dot ? " Functions take no prefix, and values have no methods" : "");
}

struct number word_constant(const char *name)
{
    static const struct {
        const char *name;
        struct number number;
    } constants[] = {
        {"pi", {DTYPE_F64, {.f64 = 3.14159265358979323846}}},
        {"inf", {DTYPE_F64, {.f64 = (double)INFINITY}}},
        {"nan", {DTYPE_F64, {.f64 = (double)NAN}}},
        {"True", {DTYPE_BOOL, {.boolean = 1}}},
        {"False", {DTYPE_BOOL, {.boolean = 0}}},
    };
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (strcmp(name, constants[i].name) == 0)
            return constants[i].number;
    }
    return (struct number){.dtype = DTYPE_NONE};
}

static enum status check_arguments(const struct expr_node *call, unsigned arity,
                                   const struct expr_node *nodes, struct error *err)
{
    for (unsigned i = 0; i < call->arg_count; i++) {
        const struct expr_node *arg = &nodes[call->args[i]];
        if (arg->keyword)
            return expr_error(err, STATUS_INVALID_ARGUMENT, arg->column,
                              "%s takes its arguments by position, in the order that "
                              "docs/reference/expressions.md gives, and has no \"%.64s=\"",
                              call->name, arg->keyword);
    }
    if (call->arg_count == arity)
        return STATUS_OK;
    bool reduces =
        call->arg_count == 1 && (strcmp(call->name, "min") == 0 || strcmp(call->name, "max") == 0);
    return expr_error(err, STATUS_INVALID_ARGUMENT, call->column,
                      "%s takes %u argument%s, not %u%s", call->name, arity, arity == 1 ? "" : "s",
                      call->arg_count, reduces ? "; over one array, use the reduce op" : "");
}

static bool is_reduction(enum function function, const struct expr_node *call,
                         const struct expr_node *nodes)
{
    return (function == FUNCTION_MIN || function == FUNCTION_MAX) &&
           (call->arg_count < 2 || nodes[call->args[call->arg_count - 1]].keyword);
}

enum status word_resolve_call(struct expr_node *call, const struct expr_node *nodes,
                              enum expr_syntax syntax, struct error *err)
{
    const char *aliased = ADVICE(aliases, call->name, strlen(call->name));
    for (enum function function = 0; function < COUNT_OF(spellings); function++) {
        if (strcmp(aliased ? aliased : call->name, spellings[function]) != 0)
            continue;
        if (syntax == EXPR_SYNTAX_ARRAYS && !aliased && is_reduction(function, call, nodes))
            return STATUS_OK;
        call->kind = EXPR_FUNCTION;
        call->function = function;
        return check_arguments(call, arities[function], nodes, err);
    }
    if (dtype_parse(call->name, &call->dtype, err) == STATUS_OK) {
        call->kind = EXPR_CAST;
        return check_arguments(call, 1, nodes, err);
    }
    if (syntax == EXPR_SYNTAX_ARRAYS)
        return STATUS_OK;

    const char *dot = strrchr(call->name, '.');
    const char *word = dot ? dot + 1 : call->name;
    const char *advice = ADVICE(op_hints, word, strlen(word));
    if (advice)
        return expr_error(err, STATUS_INVALID_ARGUMENT, call->column,
                          "%s is not an elementwise function: %s", word, advice);
    return expr_unknown_function(call, NULL, 0, err);
}

bool word_is_reserved(const struct expr_token *token)
{
    return ADVICE(keyword_hints, token->start, token->length) != NULL;
}

enum status word_unexpected(const struct expr_token *token, const char *expected,
                            enum expr_syntax syntax, struct error *err)
{
    if (token->kind == TOKEN_END)
        return expr_error(err, STATUS_INVALID_ARGUMENT, token->column,
                          "expected %s, but the expression ends", expected);

    const char *advice = ADVICE(keyword_hints, token->start, token->length);
    if (!advice)
        advice = ADVICE(symbol_hints, token->start, token->length);
    if (!advice && token->kind == TOKEN_SYMBOL && syntax == EXPR_SYNTAX_ELEMENTWISE)
        advice = ADVICE(op_hints, token->start, token->length);
    unsigned char first = (unsigned char)token->start[0];
    if (first < ' ' || first == 0x7f)
        return expr_error(err, STATUS_INVALID_ARGUMENT, token->column,
                          "expected %s, not the control character 0x%02x", expected, first);
    if (first > 0x7f) /* It may well look like a minus sign, or a space. */
        advice = "an expression is all ASCII";
    return expr_error(err, STATUS_INVALID_ARGUMENT, token->column, "expected %s, not \"%.*s\"%s%s",
                      expected, token->length < 64 ? token->length : 64, token->start,
                      advice ? ": " : "", advice ? advice : "");
}
