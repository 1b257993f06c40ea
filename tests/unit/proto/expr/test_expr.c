/* The expression parser. What the numbers should come to was taken from Python. */
#include <stdlib.h>

#include "common.h"
#include "proto/expr/expr.h"
#include "proto/tensor/element_text.h"
#include "proto/text/text.h"

struct example {
    const char *text;
    const char *expected;
};

/* Floats are marked with an f, and a node with arguments is "(head a b)". */
static void write_node(const struct expr_node *node, const struct text *earlier, struct text *out)
{
    if (node->keyword)
        text_printf(out, "%s=", node->keyword);
    static const char *const heads[] = {[EXPR_MATMUL] = "@",
                                        [EXPR_LIST] = "list",
                                        [EXPR_INDEX] = "index",
                                        [EXPR_SLICE] = "slice",
                                        [EXPR_ELLIPSIS] = "..."};
    const char *head = node->name;
    if (node->kind == EXPR_NUMBER) {
        text_printf(out, "%s%s", element_text(node->number.dtype, &node->number.value).chars,
                    node->number.dtype == DTYPE_F64 ? "f" : "");
        return;
    }
    if (node->kind == EXPR_NAME || node->kind == EXPR_WORD) {
        text_append(out, node->name);
        return;
    }
    if (node->kind == EXPR_FUNCTION)
        head = function_spelling(node->function);
    else if (node->kind == EXPR_CAST)
        head = dtype_name(node->dtype);
    else if (node->kind != EXPR_CALL)
        head = heads[node->kind];
    text_printf(out, "(%s%s", head, node->kind == EXPR_CALL ? ":" : "");
    for (unsigned i = 0; i < node->arg_count; i++)
        text_printf(out, " %s", earlier[node->args[i]].chars);
    text_append(out, ")");
}

/* Arguments come first, and the last node is the only one that nothing uses. */
static void check_order(const struct expr *expr)
{
    bool used[EXPR_MAX_NODES] = {false};
    for (size_t i = 0; i < expr->count; i++) {
        for (unsigned j = 0; j < expr->nodes[i].arg_count; j++) {
            assert_true(expr->nodes[i].args[j] < i);
            used[expr->nodes[i].args[j]] = true;
        }
    }
    for (size_t i = 0; i + 1 < expr->count; i++)
        assert_true(used[i]);
}

static void check_trees(enum expr_syntax syntax, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct expr expr;
        struct error err;
        if (expr_parse(examples[i].text, syntax, &expr, &err) != STATUS_OK)
            fail_msg("%s: %s", examples[i].text, err.detail);
        check_order(&expr);
        struct text texts[32] = {0};
        for (size_t j = 0; j < expr.count; j++)
            write_node(&expr.nodes[j], texts, &texts[j]);
        assert_string_equal(texts[expr.count - 1].chars, examples[i].expected);
        for (size_t j = 0; j < expr.count; j++)
            text_free(&texts[j]);
        expr_free(&expr);
    }
}

static void check_errors(enum expr_syntax syntax, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct expr expr;
        struct error err;
        assert_refused(expr_parse(examples[i].text, syntax, &expr, &err), &err,
                       STATUS_INVALID_ARGUMENT, examples[i].expected);
    }
}

TEST(operators_group_as_in_python)
{
    static const struct example examples[] = {
        {"a - b - c", "(- (- a b) c)"},
        {"a + b * c // d % e", "(+ a (% (// (* b c) d) e))"},
        {"a | b ^ c & d << e + f", "(| a (^ b (& c (<< d (+ e f)))))"},
        {"a + b >> c & d ^ e | f", "(| (^ (& (>> (+ a b) c) d) e) f)"},
        {"a & b == c", "(== (& a b) c)"},
        {"-a ** b", "(- (pow a b))"},
        {"a ** -b ** c * d", "(* (pow a (- (pow b c))) d)"},
        {"~-+a / b", "(/ (~ (- a)) b)"},
        {"a < b + 1 <= c != d", "(& (& (< a (+ b 1)) (<= (+ b 1) c)) (!= c d))"},
        {"(a < b) >= c", "(>= (< a b) c)"},
        {"1 < 2 < a", "(& true (< 2 a))"},
        {"\t_h\n* layer.0.weight.T ", "(* _h layer.0.weight.T)"},
        {"where(a > 0, max(a, 1,), Float16(u8(sin)))", "(where (> a 0) (max a 1) (f16 (u8 sin)))"},
    };
    check_trees(EXPR_SYNTAX_ELEMENTWISE, examples, COUNT_OF(examples));
}

TEST(numbers_are_read_as_in_python)
{
    static const struct example examples[] = {
        {"1_000", "1000"},
        {"00", "0"},
        {"0xFf + 0b_11 + 0o17", "273"},
        {"0x1e+1", "31"},
        {".5", "0.5f"},
        {"1.", "1f"},
        {"01_0.2_5E+0_1", "102.5f"},
        {"1e-1", "0.1f"},
        {"1e999", "Infinityf"},
        {"18446744073709551615", "18446744073709551615"},
        {"-9223372036854775808", "-9223372036854775808"},
        {"18446744073709551616 == 2.0**64", "true"},
        {"1000000000000000000000000000000000000000000000", "1e45f"},
    };
    check_trees(EXPR_SYNTAX_ELEMENTWISE, examples, COUNT_OF(examples));
}

TEST(arithmetic_on_numbers_is_done_as_in_python)
{
    static const struct example examples[] = {
        {"-2**2", "-4"},
        {"2**-1", "0.5f"},
        {"2**3**2", "512"},
        {"0**0", "1"},
        {"2**64 - 1", "18446744073709551615"},
        {"2**200 / 2**199", "2f"},
        {"(1 << 200) / (1 << 198)", "4f"},
        {"(-1)**(10**30 + 1)", "-1"},
        {"4 / 2", "2f"},
        {"-7 // 2", "-4"},
        {"7 // -1", "-7"},
        {"-11 % 7", "3"},
        {"11 % -7", "-3"},
        {"1 // 0.1", "9f"},
        {"-7.5 // 2", "-4f"},
        {"-7.5 % 2", "0.5f"},
        {"4.0 % -2", "-0.0f"},
        {"-5 >> 1000", "-1"},
        {"~5 & 0xf | 1 ^ 3", "10"},
        {"9007199254740993 > 9007199254740992.0", "true"},
        {"(1 < 2) + (2 <= 2)", "2"},
        {"~(1 != 2)", "false"},
        {"3 > 2 >= 4", "false"},
        {"a * (1 + 2)", "(* a 3)"},
        {"a + 1 + 2", "(+ (+ a 1) 2)"},
        {"2 * pi", "(* 2 pi)"},
    };
    check_trees(EXPR_SYNTAX_ELEMENTWISE, examples, COUNT_OF(examples));
}

TEST(what_python_raises_on_is_left_undone)
{
    static const struct example examples[] = {
        {"1 / (1 - 1)", "(/ 1 0)"}, {"1 // 0", "(// 1 0)"},
        {"1 % 0.0", "(% 1 0f)"},    {"0 ** -1", "(pow 0 -1)"},
        {"1 << -1", "(<< 1 -1)"},   {"(-8) ** 0.5", "(pow -8 0.5f)"},
        {"1.5 & 1", "(& 1.5f 1)"},  {"2.0 ** 5000", "(pow 2f 5000)"},
    };
    check_trees(EXPR_SYNTAX_ELEMENTWISE, examples, COUNT_OF(examples));
}

TEST(nodes_have_columns_and_constants_have_values)
{
    struct expr expr;
    struct error err;
    assert_ok(expr_parse("True * sin(pi) + x", EXPR_SYNTAX_ELEMENTWISE, &expr, &err));
    static const unsigned columns[] = {1, 12, 8, 6, 18, 16};
    assert_int_equal(expr.count, COUNT_OF(columns));
    for (size_t i = 0; i < expr.count; i++)
        assert_int_equal(expr.nodes[i].column, columns[i]);
    assert_int_equal(expr.nodes[0].number.dtype, DTYPE_BOOL);
    assert_int_equal(expr.nodes[0].number.value.boolean, 1);
    assert_true(expr.nodes[1].number.value.f64 == 3.141592653589793);
    assert_int_equal(expr.nodes[4].number.dtype, DTYPE_NONE);
    expr_free(&expr);
}

TEST(each_node_spans_a_whole_expression)
{
    const char *text = " (1 + 2) * -( a@b ).T < +f(c, k=[1]) ";
    static const char *const spans[] = {
        "a",
        "b",
        "a@b",
        "( a@b ).T",
        "-( a@b ).T",
        "(1 + 2)",
        "(1 + 2) * -( a@b ).T",
        "c",
        "1",
        "[1]",
        "f(c, k=[1])",
        "(1 + 2) * -( a@b ).T < +f(c, k=[1])",
    };
    struct expr expr;
    struct error err;
    assert_ok(expr_parse(text, EXPR_SYNTAX_ARRAYS, &expr, &err));
    assert_int_equal(expr.count, COUNT_OF(spans));
    for (size_t i = 0; i < expr.count; i++) {
        struct expr_span span = expr.nodes[i].span;
        assert_int_equal(span.end - span.start, strlen(spans[i]));
        assert_memory_equal(text + span.start, spans[i], strlen(spans[i]));
    }
    expr_free(&expr);
}

TEST(a_number_does_not_span_a_sign_that_is_left_undone)
{
    struct expr expr;
    struct error err;
    assert_ok(expr_parse("~ 1.5", EXPR_SYNTAX_ELEMENTWISE, &expr, &err));
    assert_int_equal(expr.count, 2);
    assert_int_equal(expr.nodes[0].span.start, 2);
    assert_int_equal(expr.nodes[0].column, 3);
    assert_int_equal(expr.nodes[1].span.start, 0);
    expr_free(&expr);
}

TEST(the_array_syntax_has_products_calls_and_lists)
{
    static const struct example examples[] = {
        {"a + b @ c * d", "(+ a (* (@ b c) d))"},
        {"sum(sin(a), axis=(0, -1), keepdims=True)",
         "(sum: (sin a) axis=(list 0 -1) keepdims=True)"},
        {"f([1], (2,), [], (3))", "(f: (list 1) (list 2) (list) 3)"},
        {"max(a) + min(a, axis=1) + max(a, 0)", "(+ (+ (max: a) (min: a axis=1)) (max a 0))"},
        {"-w.0.T.T ** 2", "(- (pow (transpose: (transpose: w.0)) 2))"},
        {"-a.T[1, ...,][b].T ** 2",
         "(- (pow (transpose: (index (index (transpose: a) 1 (...)) b)) 2))"},
        {"a[:, 1:, :-2, ::3]", "(index a (slice) (slice start=1) (slice stop=-2) (slice step=3))"},
        {"f(side='left')", "(f: side=left)"},
        {"(a @ b).T + a.Top", "(+ (transpose: (@ a b)) a.Top)"},
    };
    check_trees(EXPR_SYNTAX_ARRAYS, examples, COUNT_OF(examples));

    static const struct example errors[] = {
        {"and.T", "column 1: expected a name, a number or \"(\", not \"and\""},
        {"a[]", "column 3: expected a name"},
        {"a[1:2:3:4]", "column 8: expected \",\" or \"]\""},
        {"f('left)", "column 8: expected the closing quote"},
        {"(a).sum()", "column 5: expected \"T\""},
        {"[1, 2", "column 6: expected \",\" or \"]\", but the expression ends"},
        {"sin(a, axis=0)", "gives, and has no \"axis=\""},
        {"f(1,2,3,4,5,6,7,8,9,10,11)", "column 1: a call or a list is over the limit of 10"},
    };
    check_errors(EXPR_SYNTAX_ARRAYS, errors, COUNT_OF(errors));
}

TEST(errors_give_the_column_and_the_way_out)
{
    static const struct example examples[] = {
        {"", "column 1: expected a name, a number or \"(\", but the expression ends"},
        {"a + * b", "column 5: expected a name, a number or \"(\", not \"*\""},
        {"(a + b", "column 7: expected an operator or \")\""},
        {"a b", "column 3: expected an operator, not \"b\""},
        {"a)", "column 2: expected an operator, not \")\""},
        {"(a, b)", "column 3: "},
        {"a \xe2\x88\x92 b",
         "column 3: expected an operator, not \"\xe2\x88\x92\": an expression is"},
        {"a\x1b", "column 2: expected an operator, not the control character 0x1b"},
        {"a + 2x", "column 5: \"2x\" is no number"},
        {"1e", "\"1e\" is no number"},
        {"1__0", "is no number"},
        {"1.2.3", "is no number"},
        {"0x", "is no number"},
        {"0b12", "is no number"},
        {"010", "may not start with 0"},
        {"1 + sqr(a)", "column 5: unknown function \"sqr\"; did you mean sqrt(...)?"},
        {"np.maximum(a, b)", "did you mean maximum(...)?"},
        {"floor_divide(a, b)", "write a // b"},
        {"np.sin(a)", "did you mean sin(...)? Functions take no prefix"},
        {"sum(a, axis=0)", "column 1: sum is not an elementwise function: use the reduce op"},
        {"a.mean()", "use the reduce op"},
        {"max(a)", "max takes 2 arguments, not 1; over one array, use the reduce op"},
        {"sin()", "sin takes 1 argument, not 0"},
        {"f32(a, b)", "f32 takes 1 argument, not 2"},
        {"a @ b", "column 3: expected an operator, not \"@\": use the matmul op"},
        {"a[0]", "use the slice or gather op"},
        {"a and b", "use &"},
        {"a && b", "use &"},
        {"(a or b)", "use |"},
        {"not a", "use ~"},
        {"a if b else c", "use where("},
        {"a = b", "to compare, use =="},
    };
    check_errors(EXPR_SYNTAX_ELEMENTWISE, examples, COUNT_OF(examples));
}

/* Parses `before` so many times, an x, and `after` as many times. */
static enum status parse_repeated(const char *before, const char *after, size_t times,
                                  struct error *err)
{
    struct text text = {0};
    for (size_t i = 0; i < times; i++)
        text_append(&text, before);
    text_append(&text, "x");
    for (size_t i = 0; i < times; i++)
        text_append(&text, after);
    struct expr expr = {0};
    enum status status = expr_parse(text.chars, EXPR_SYNTAX_ELEMENTWISE, &expr, err);
    expr_free(&expr);
    text_free(&text);
    return status;
}

TEST(every_kind_of_nesting_has_the_depth_limit)
{
    static const char *const kinds[][2] = {{"(", ")"}, {"sin(", ")"}, {"-", ""}, {"x**", ""}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct error err;
        assert_ok(parse_repeated(kinds[i][0], kinds[i][1], EXPR_MAX_DEPTH, &err));
        assert_refused(parse_repeated(kinds[i][0], kinds[i][1], EXPR_MAX_DEPTH + 1, &err), &err,
                       STATUS_INVALID_ARGUMENT, "depth limit of 64");
        assert_refused(parse_repeated(kinds[i][0], kinds[i][1], 50000, &err), &err,
                       STATUS_INVALID_ARGUMENT, "depth limit of 64");
    }
}

TEST(a_flat_expression_is_limited_only_by_size)
{
    struct error err;
    assert_ok(parse_repeated("x+", "", EXPR_MAX_NODES / 2 - 1, &err));
    assert_refused(parse_repeated("x+", "", EXPR_MAX_NODES / 2, &err), &err, STATUS_TOO_LARGE,
                   "limit of 2048");
    static const char *const fillers[] = {" ", "x"};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        assert_ok(parse_repeated("", fillers[i], EXPR_MAX_BYTES - 1, &err));
        assert_refused(parse_repeated("", fillers[i], EXPR_MAX_BYTES, &err), &err, STATUS_TOO_LARGE,
                       "16385 bytes is over the limit of 16384");
    }
    assert_refused(parse_repeated("1", "", 2000, &err), &err, STATUS_TOO_LARGE, "limit of 1100");
}

TEST(any_run_of_tokens_gives_a_sound_tree_or_a_column)
{
    static const char *const tokens[] = {
        "a", "b.T", ".T",   "0",  "1",  "-1", "2.5",  "127", "(-2**126*2)", "(",  ")", "[",  "]",
        ",", "+",   "-",    "*",  "/",  "//", "%",    "**",  "<<",          ">>", "<", "==", "&",
        "~", "@",   "max(", "f(", "k=", " ",  "\xff", ":",   "...",         "a[", "'",
    };
    uint64_t seed = 1;
    unsigned parsed = 0;
    for (int round = 0; round < 100000; round++) {
        struct text text = {0};
        for (uint64_t left = 1 + next_random(&seed) % 7; left > 0; left--)
            text_append(&text, tokens[next_random(&seed) % COUNT_OF(tokens)]);
        char *tight = tight_copy(text.chars, text.length + 1);
        struct expr expr;
        struct error err;
        if (expr_parse(tight, round % 2 ? EXPR_SYNTAX_ARRAYS : EXPR_SYNTAX_ELEMENTWISE, &expr,
                       &err) == STATUS_OK) {
            check_order(&expr);
            expr_free(&expr);
            parsed++;
        } else {
            assert_memory_equal(err.detail, "column ", 7);
        }
        free(tight);
        text_free(&text);
    }
    assert_true(parsed > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_group_as_in_python),
        cmocka_unit_test(numbers_are_read_as_in_python),
        cmocka_unit_test(arithmetic_on_numbers_is_done_as_in_python),
        cmocka_unit_test(what_python_raises_on_is_left_undone),
        cmocka_unit_test(nodes_have_columns_and_constants_have_values),
        cmocka_unit_test(each_node_spans_a_whole_expression),
        cmocka_unit_test(a_number_does_not_span_a_sign_that_is_left_undone),
        cmocka_unit_test(the_array_syntax_has_products_calls_and_lists),
        cmocka_unit_test(errors_give_the_column_and_the_way_out),
        cmocka_unit_test(every_kind_of_nesting_has_the_depth_limit),
        cmocka_unit_test(a_flat_expression_is_limited_only_by_size),
        cmocka_unit_test(any_run_of_tokens_gives_a_sound_tree_or_a_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
