/* The dtypes that ops give, and the operands that they refuse. */
#include <string.h>

#include "base/system/alloc.h"
#include "plan/graph/typing.h"
#include "plan/planned.h"

static void check_op(const char *op, const char *expected)
{
    const char *dtype = dtype_name(plan_ops(op)->returns.items[0].type.dtype);
    if (strcmp(dtype, expected) != 0)
        fail_msg("%s gives %s, not %s", op, dtype, expected);
}

static void check(const char *expr, const char *expected)
{
    struct text op = {0};
    text_printf(&op, "{'op':'map','expr':'%s'}", expr);
    check_op(alloc_checked_text(&op), expected);
    text_free(&op);
}

static void check_refused(const char *op, enum status status, const char *words)
{
    const struct planned *planned = try_plan(op);
    if (planned->status != status || !strstr(planned->err.detail, words))
        fail_msg("%s: %s", op, planned->status == STATUS_OK ? "accepted" : planned->err.detail);
}

TEST(promotion_does_not_depend_on_order)
{
    for (enum dtype a = DTYPE_NONE; a < DTYPE_END; a++) {
        assert_int_equal(dtype_promote(a, a), a);
        for (enum dtype b = DTYPE_NONE; b < a; b++)
            assert_int_equal(dtype_promote(a, b), dtype_promote(b, a));
    }
}

TEST(arrays_promote_as_in_numpy_but_no_integer_widens_f32)
{
    check("a_bool+a_i8", "i8");
    check("a_u8+a_i8", "i16");
    check("a_u32+a_i8", "i64");
    check("a_u64+a_i8", "f64");
    check("a_i8+a_f16", "f16");
    check("a_i16+a_f16", "f32");
    check("a_i64+a_f32", "f32");
    check("a_i64+a_f64", "f64");
    check("a_f16+a_bf16", "f32");
    check("a_u8+a_bf16", "bf16");
}

TEST(functions_have_their_own_rules)
{
    check("a_i64/a_i64", "f32");
    check("a_i16/a_i16", "f32");
    check("a_i64/a_i64*a_f16", "f32");
    check("a_i8//a_i8", "i8");
    check("sqrt(a_u8)", "f16");
    check("sqrt(a_i32)", "f32");
    check("floor(a_i32)", "i32");
    check("a_bool**2", "i64");
    check("a_bool<<a_bool", "i8");
    check("a_f64<1", "bool");
    check("isnan(a_i8)", "bool");
    check("where(a_f64,a_i8,1)", "i8");
    check_refused("{'op':'map','expr':'a_f32&1'}", STATUS_DTYPE_MISMATCH, "column 6");
    check_refused("{'op':'map','expr':'-a_bool'}", STATUS_DTYPE_MISMATCH, "~");
}

TEST(a_bare_number_takes_the_dtype_beside_it)
{
    check("a_u8+1", "u8");
    check("a_f16*0.1", "f16");
    check("a_f64*pi", "f64");
    check("a_i64*0.5", "f32");
    check("a_bool+1", "i64");
    check("1+2", "f32");
    check("True", "bool");
    check("a_u8>-1", "bool");
    check_refused("{'op':'map','expr':'a_u8+256'}", STATUS_INVALID_ARGUMENT, "256");
    check_op("{'op':'concat','xs':[[1],'a_i16']}", "i16");
    check_op("{'op':'concat','xs':[[1.5],'a_i16']}", "f32");
    check_op("{'op':'transpose','x':[true]}", "bool");
    check_op("{'op':'fill','shape':[2],'value':3}", "f32");
}

TEST(a_matmul_gives_the_dtype_of_its_operands)
{
    check_op("{'op':'matmul','a':'a_bf16','b':[1,2,3,4]}", "bf16");
    check_op("{'op':'matmul','a':'a_f16','b':'a_bf16'}", "f32");
    check_op("{'op':'matmul','a':'a_f16','b':'a_f16','alpha':0.5,'c':1}", "f16");
    check_op("{'op':'matmul','a':'a_i8','b':'a_u8'}", "i16");
    check_op("{'op':'matmul','a':'a_i8','b':'a_i8','alpha':0.5}", "f32");
    check_op("{'op':'matmul','a':'a_bool','b':'a_bool'}", "bool");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(promotion_does_not_depend_on_order),
        cmocka_unit_test(arrays_promote_as_in_numpy_but_no_integer_widens_f32),
        cmocka_unit_test(functions_have_their_own_rules),
        cmocka_unit_test(a_bare_number_takes_the_dtype_beside_it),
        cmocka_unit_test(a_matmul_gives_the_dtype_of_its_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
