/* Chooses the dtypes of each function's arguments and result, and adds its nodes. */
#include "plan/ops/expr_lowering.h"

#include <assert.h>

#include "plan/graph/typing.h"

/* An expression may mention one large array hundreds of times, so its conversions are kept. */
struct bare {
    struct tensor tensor;
    enum dtype alone; /* What it becomes with nothing beside it, or NONE until that is asked. */
    struct node *as[DTYPE_END];
    /* A float may round a value that fits it, and one that VANISHES is rounded to 0. */
    enum { FIT_UNKNOWN, FIT_EXACT, FIT_VANISHES, FIT_LOSSY } fit[DTYPE_END];
};

struct expr_value value_of_node(struct node *node)
{
    return (struct expr_value){.node = node, .dtype = node->type.dtype};
}

struct expr_value value_of_bare(struct graph *graph, const struct tensor *tensor)
{
    struct bare *bare = ARENA_NEW(graph->arena, struct bare, 1);
    bare->tensor = *tensor;
    return (struct expr_value){.bare = bare, .dtype = tensor->type.dtype, .weak = true};
}

static const struct shape *shape_of(const struct expr_value *value)
{
    return value->node ? &value->node->type.shape : &value->bare->tensor.type.shape;
}

static struct tensor tensor_like(struct graph *graph, const struct tensor *bare, enum dtype dtype)
{
    const struct array_type type = {dtype, bare->type.shape};
    return (struct tensor){.type = type, .data = arena_alloc(graph->arena, array_bytes(&type), 1)};
}

enum status value_convert_bare(struct graph *graph, const struct tensor *bare, enum dtype dtype,
                               struct node **out, struct error *err)
{
    struct tensor tensor = tensor_like(graph, bare, dtype);
    TRY(tensor_convert_exact(tensor.data, dtype, bare, err));
    *out = graph_tensor(graph, &tensor);
    return STATUS_OK;
}

void value_hold_if_whole(struct graph *graph, struct expr_value *value)
{
    const struct tensor *bare = &value->bare->tensor;
    enum dtype dtype = dtype_is_float(bare->type.dtype) ? tensor_whole_dtype(bare) : DTYPE_NONE;
    if (dtype != DTYPE_NONE) {
        struct tensor whole = tensor_like(graph, bare, dtype);
        tensor_cast(whole.data, dtype, bare);
        *value->bare = (struct bare){.tensor = whole};
    }
    value->dtype = value->bare->tensor.type.dtype;
}

enum dtype value_dtype_alone(const struct expr_value *value, bool exact, const struct caps *caps)
{
    if (exact && (value->dtype != DTYPE_F64 || caps_has(caps, FEATURE_F64)))
        return value->dtype;
    if (value->node)
        return DTYPE_F32;
    if (!value->bare->alone)
        value->bare->alone = dtype_of_bare(&value->bare->tensor, DTYPE_NONE, caps);
    return value->bare->alone;
}

struct expr_value value_cast(struct graph *graph, const struct expr_value *value, enum dtype dtype)
{
    if (value->node)
        return value_of_node(graph_cast(graph, value->node, dtype));
    struct bare *bare = value->bare;
    if (!bare->as[dtype]) {
        struct tensor tensor = tensor_like(graph, &bare->tensor, dtype);
        tensor_cast(tensor.data, dtype, &bare->tensor);
        bare->as[dtype] = graph_tensor(graph, &tensor);
    }
    return value_of_node(bare->as[dtype]);
}

static bool any_vanishes(const struct tensor *bare, const struct node *converted)
{
    enum dtype dtype = converted->type.dtype;
    if (!dtype_is_float(bare->type.dtype) || !dtype_is_float(dtype))
        return false;
    const double *before = bare->data;
    const char *element =
        converted->kind == NODE_NUMBER ? (const void *)&converted->number : converted->constant;
    for (size_t i = 0, count = shape_count(&bare->type.shape); i < count; i++) {
        double after = 0;
        dtype_convert(&after, DTYPE_F64, element + i * dtype_size(dtype), dtype, 1);
        if (after == 0 && before[i] != 0)
            return true;
    }
    return false;
}

static enum status convert_exactly(struct graph *graph, struct bare *bare, enum dtype dtype,
                                   struct error *err)
{
    if (bare->fit[dtype] == FIT_EXACT || bare->fit[dtype] == FIT_VANISHES)
        return STATUS_OK;
    bare->fit[dtype] = FIT_LOSSY;
    TRY(value_convert_bare(graph, &bare->tensor, dtype, &bare->as[dtype], err));
    bare->fit[dtype] = any_vanishes(&bare->tensor, bare->as[dtype]) ? FIT_VANISHES : FIT_EXACT;
    return STATUS_OK;
}

static bool fits(struct graph *graph, const struct expr_value *value, enum dtype dtype)
{
    if (value->node)
        return !value->weak;
    struct error ignored;
    return value->bare->fit[dtype] != FIT_LOSSY &&
           convert_exactly(graph, value->bare, dtype, &ignored) == STATUS_OK &&
           value->bare->fit[dtype] == FIT_EXACT;
}

/* Whether rounding the argument to f32 first could spoil the function's result, as it would that
 * of a timestamp less another. */
static bool needs_f64(struct graph *graph, enum function function, const struct expr_value *arg)
{
    if (!arg->node)
        return !fits(graph, arg, DTYPE_F32);
    enum dtype dtype = arg->node->type.dtype;
    bool cheap = function_rule(function)->typing != TYPING_FLOAT && function != FUNCTION_POW;
    return cheap && !arg->weak && (dtype_is_wide_integer(dtype) || dtype == DTYPE_F64);
}

/* What a function whose arguments have this dtype is computed in. */
static enum dtype computed_dtype(const struct value_context *context, enum function function,
                                 const struct expr_value *args, unsigned count, enum dtype dtype)
{
    enum dtype computed = dtype_computed(dtype);
    for (unsigned i = 0; i < count && computed == DTYPE_F32 && context->has_f64; i++)
        if (needs_f64(context->graph, function, &args[i]))
            computed = DTYPE_F64;
    return computed;
}

/* Gives the node to compute with. A bare value is first rounded to `dtype`, unless that would turn
 * it into infinity or 0, or the work is done in f64. */
static enum status node_for(struct graph *graph, const struct expr_value *value, enum dtype dtype,
                            enum dtype computed, struct node **out, struct error *err)
{
    struct node *node = value->node;
    if (!node) {
        dtype = computed != DTYPE_F64 && fits(graph, value, dtype) ? dtype : computed;
        TRY(convert_exactly(graph, value->bare, dtype, err));
        node = value->bare->as[dtype];
    }
    *out = graph_cast(graph, node, computed);
    return STATUS_OK;
}

/* The arguments' dtypes, taken together. */
struct mixture {
    enum dtype typed; /* NONE if all are weak. */
    enum dtype weak;  /* Of the highest kind among the weak ones, or NONE. */
    bool has_float;
    bool names_float; /* Some typed argument is a float that was not implied by integers. */
};

static struct mixture mix(const struct expr_value *args, unsigned count)
{
    struct mixture mixture = {0};
    bool any_implied = false;
    for (const struct expr_value *arg = args; arg < args + count; arg++) {
        mixture.has_float |= dtype_is_float(arg->dtype);
        mixture.names_float |= dtype_is_float(arg->dtype) && !arg->weak && !arg->implied;
        any_implied |= arg->implied;
        if (!arg->weak)
            mixture.typed = dtype_promote(mixture.typed, arg->implied ? DTYPE_I64 : arg->dtype);
        else if (mixture.weak == DTYPE_NONE || mixture.weak == DTYPE_BOOL ||
                 dtype_is_float(arg->dtype) ||
                 (arg->dtype == DTYPE_U64 && !dtype_is_float(mixture.weak)))
            mixture.weak = arg->dtype;
    }
    if (any_implied && !mixture.names_float)
        mixture.typed = DTYPE_F64;
    else if (mixture.typed == DTYPE_F64) /* This also happens when u64 meets a signed integer. */
        mixture.names_float = true;
    return mixture;
}

static enum dtype float_for(const struct value_context *context, enum dtype integer)
{
    return dtype_is_wide_integer(integer) ? context->wide_float : context->narrow_float;
}

static enum dtype common_dtype(const struct value_context *context, struct mixture mixture,
                               enum typing typing)
{
    if (mixture.typed == DTYPE_NONE) {
        bool stays = context->weak_integers || typing == TYPING_BITWISE || typing == TYPING_SHIFT ||
                     typing == TYPING_COMPARE || mixture.weak == DTYPE_BOOL;
        return stays && !mixture.has_float ? mixture.weak : context->weak_float;
    }
    if (mixture.weak == DTYPE_NONE)
        return mixture.typed;
    if (dtype_is_float(mixture.weak) && !dtype_is_float(mixture.typed))
        return float_for(context, mixture.typed);
    return mixture.typed == DTYPE_BOOL ? mixture.weak : mixture.typed;
}

static enum status refuse_dtype(enum function function, enum dtype dtype, const char *advice,
                                struct error *err)
{
    return error_set(err, STATUS_DTYPE_MISMATCH, "%s does not take %s; %s",
                     function_spelling(function), dtype_name(dtype), advice);
}

/* The dtype that the function works in. */
static enum status working_dtype(const struct value_context *context, enum function function,
                                 struct mixture mixture, enum dtype *out, struct error *err)
{
    enum typing typing = function_rule(function)->typing;
    enum dtype dtype = common_dtype(context, mixture, typing);
    if (typing == TYPING_SIGNED && dtype == DTYPE_BOOL)
        return refuse_dtype(function, dtype,
                            "for arithmetic, cast it, as in i32(x); for logic, use ^ or ~", err);
    if (function == FUNCTION_XOR && dtype_is_float(dtype))
        return refuse_dtype(function, dtype,
                            "for a power, write x ** 2; for exclusive or, cast both sides to one "
                            "integer type, as in i64(x), or put brackets around comparisons",
                            err);
    if ((typing == TYPING_BITWISE || typing == TYPING_SHIFT) && dtype_is_float(dtype))
        return refuse_dtype(function, dtype,
                            "cast both sides to one integer type, as in i64(x), or put brackets "
                            "around comparisons, as in (a < b) & (c < d)",
                            err);

    if ((typing == TYPING_INTEGRAL || typing == TYPING_SHIFT) && dtype == DTYPE_BOOL)
        dtype = DTYPE_I8;
    if ((typing == TYPING_FLOAT || typing == TYPING_QUOTIENT) && !dtype_is_float(dtype)) {
        enum dtype wide =
            mixture.typed == DTYPE_NONE ? context->weak_float : float_for(context, mixture.typed);
        bool narrow = typing == TYPING_FLOAT && mixture.typed != DTYPE_NONE && wide != DTYPE_F64;
        dtype = narrow ? dtype_as_float(dtype) : wide;
    }
    *out = dtype;
    return STATUS_OK;
}

static enum status refuse_broadcast(struct graph *graph, enum function function,
                                    const struct shape *a, const struct shape *b, struct error *err)
{
    for (unsigned back = 1; back <= a->rank && back <= b->rank; back++) {
        graph->clash[0] = a->dims[a->rank - back];
        graph->clash[1] = b->dims[b->rank - back];
        if (graph->clash[0] != graph->clash[1] && graph->clash[0] != 1 && graph->clash[1] != 1)
            break;
    }
    return error_set(err, STATUS_SHAPE_MISMATCH,
                     "%s cannot take %s with %s: from the last axis back, extents must be equal or "
                     "one of them 1",
                     function_spelling(function), shape_text(a).chars, shape_text(b).chars);
}

static enum status broadcast_all(struct graph *graph, const struct expr_value *args, unsigned count,
                                 enum function function, struct shape *out, struct error *err)
{
    *out = *shape_of(&args[0]);
    for (unsigned i = 1; i < count; i++)
        if (!shape_broadcast(out, shape_of(&args[i]), out))
            return refuse_broadcast(graph, function, out, shape_of(&args[i]), err);
    return shape_check(out, err);
}

/* Compares integers exactly, even if no dtype holds both sides, as with u64 and a negative number.
 */
static struct node *compare_integers(struct graph *graph, enum function function,
                                     const struct expr_value args[2])
{
    struct node *sides[2];
    for (unsigned i = 0; i < 2; i++)
        sides[i] =
            value_cast(graph, &args[i], args[i].dtype == DTYPE_U64 ? DTYPE_U64 : DTYPE_I64).node;
    if (sides[0]->type.dtype == sides[1]->type.dtype)
        return graph_apply(graph, function, sides[0], sides[1], NULL);

    unsigned with_sign = sides[1]->type.dtype == DTYPE_I64;
    struct node *zero = graph_number(graph, DTYPE_I64, 0);
    struct node *negative = graph_apply(graph, FUNCTION_LESS, sides[with_sign], zero, NULL);
    struct node *if_negative = graph_apply(graph, function, with_sign ? zero : sides[0],
                                           with_sign ? sides[1] : zero, NULL);
    struct node *otherwise = graph_apply(graph, function, graph_cast(graph, sides[0], DTYPE_U64),
                                         graph_cast(graph, sides[1], DTYPE_U64), NULL);
    return graph_apply(graph, FUNCTION_WHERE, negative, if_negative, otherwise);
}

/* x ** 2 is common, and a product takes a small part of the time to compile or run. */
static bool is_square(enum function function, const struct expr_value *args)
{
    if (function != FUNCTION_POW || !args[1].literal)
        return false;
    double exponent = 0;
    dtype_convert(&exponent, DTYPE_F64, args[1].bare->tensor.data, args[1].dtype, 1);
    return exponent == 2;
}

/* Handles the functions that are trivial or different for integers and bool. Otherwise gives NULL.
 */
static struct node *apply_specially(struct graph *graph, enum function function, struct node *x)
{
    enum dtype dtype = x->type.dtype;
    enum typing typing = function_rule(function)->typing;
    if (dtype_is_float(dtype))
        return NULL;
    if (typing == TYPING_ROUNDING)
        return x;
    if (typing == TYPING_CLASSIFY && function != FUNCTION_SIGNBIT)
        return graph_broadcast(
            graph, graph_number(graph, DTYPE_BOOL, function == FUNCTION_ISFINITE), &x->type.shape);
    if (function == FUNCTION_INVERT && dtype == DTYPE_BOOL)
        return graph_apply(graph, FUNCTION_XOR, x, graph_number(graph, DTYPE_BOOL, 1), NULL);
    return NULL;
}

/* Any later rounding would undo the step. So the arguments are first rounded to the result's dtype,
 * and integers do not imply an f64. */
static struct expr_value step_in_dtype(const struct value_context *context, struct mixture mixture,
                                       const struct expr_value args[2], enum dtype dtype)
{
    struct graph *graph = context->graph;
    bool weak = mixture.typed == DTYPE_NONE;
    if (dtype == DTYPE_F64 && !mixture.names_float && !weak)
        dtype = context->narrow_float;
    struct node *sides[2];
    for (unsigned i = 0; i < 2; i++)
        sides[i] =
            graph_cast(graph, value_cast(graph, &args[i], dtype).node, dtype_computed(dtype));
    struct node *node = graph_apply(graph, FUNCTION_NEXTAFTER, sides[0], sides[1], NULL);
    if (dtype_computed(dtype) != dtype)
        node->function = dtype == DTYPE_F16 ? "nextafter_f16" : "nextafter_bf16";
    return (struct expr_value){.node = node, .dtype = dtype, .weak = weak};
}

void value_prefer_quick(const struct expr_value *call, enum function function)
{
    if (dtype_computed(call->dtype) == call->dtype || call->node->type.dtype != DTYPE_F32)
        return;
    static const struct {
        enum function function;
        const char *glsl;
    } quick[] = {
        {FUNCTION_EXP, "quick_exp"},
        {FUNCTION_EXP2, "quick_exp2"},
        {FUNCTION_LOG, "quick_log"},
        {FUNCTION_RSQRT, "quick_rsqrt"},
        {FUNCTION_TANH, "quick_tanh"},
        {FUNCTION_SIGMOID, "quick_sigmoid"},
        {FUNCTION_SILU, "quick_silu"},
        {FUNCTION_GELU, "quick_gelu"},
        {FUNCTION_GELU_TANH, "quick_gelu_tanh"},
        {FUNCTION_ERF, "quick_erf"},
    };
    for (size_t i = 0; i < COUNT_OF(quick); i++)
        if (quick[i].function == function)
            call->node->function = quick[i].glsl;
}

enum status value_apply(const struct value_context *context, enum function function,
                        const struct expr_value *args, struct expr_value *out, struct error *err)
{
    struct graph *graph = context->graph;
    const struct function_rule *rule = function_rule(function);
    struct shape shape;
    TRY(broadcast_all(graph, args, rule->arity, function, &shape, err));

    unsigned conditions = rule->typing == TYPING_SELECT;
    struct mixture mixture = mix(args + conditions, rule->arity - conditions);
    enum dtype dtype = DTYPE_NONE;
    TRY(working_dtype(context, function, mixture, &dtype, err));
    if (rule->typing == TYPING_COMPARE && !mixture.has_float &&
        (dtype_is_float(dtype) || !fits(graph, &args[0], dtype) || !fits(graph, &args[1], dtype))) {
        *out = value_of_node(compare_integers(graph, function, args));
        return STATUS_OK;
    }
    if (function == FUNCTION_NEXTAFTER) {
        *out = step_in_dtype(context, mixture, args, dtype);
        return STATUS_OK;
    }

    struct node *nodes[TERM_MAX_ARGS] = {0};
    if (conditions)
        nodes[0] = value_cast(graph, &args[0], DTYPE_BOOL).node;
    enum dtype computed =
        computed_dtype(context, function, args + conditions, rule->arity - conditions, dtype);
    for (unsigned i = conditions; i < rule->arity; i++)
        TRY(node_for(graph, &args[i], dtype, computed, &nodes[i], err));
    assert(nodes[0]);

    struct node *node = conditions ? NULL : apply_specially(graph, function, nodes[0]);
    if (is_square(function, args))
        node = graph_apply(graph, FUNCTION_MULTIPLY, nodes[0], nodes[0], NULL);
    if (!node)
        node = graph_apply(graph, function, nodes[0], nodes[1], nodes[2]);
    bool is_bool = node->type.dtype == DTYPE_BOOL;
    bool weak = mixture.typed == DTYPE_NONE;
    *out = (struct expr_value){.node = node,
                               .dtype = is_bool ? DTYPE_BOOL : dtype,
                               .weak = weak && !is_bool,
                               .implied =
                                   dtype == DTYPE_F64 && !mixture.names_float && !weak && !is_bool};
    return STATUS_OK;
}
