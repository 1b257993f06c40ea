/* On a GPU, a factorisation has few kernels, and steps and memory in proportion to its size. */
#include "plan/planned.h"

static void assert_within(const char *ops, uint64_t dispatches, size_t kernels, uint64_t mebibytes)
{
    const struct plan *plan = plan_ops(ops);
    assert_in_range(count_dispatches(plan), 1, dispatches);
    assert_in_range(plan->kernels.count, 1, kernels);
    assert_in_range(plan->scratch_bytes, 0, mebibytes * MIB);
}

TEST(a_large_matrix_is_copied_once)
{
    assert_within("{'op':'cholesky','x':'f32_4096x4096','out':'y'}", 150, 10, 80);
    assert_within("{'op':'solve','a':'f32_4096x4096','b':'f32_4096','out':'y'}", 1400, 22, 80);
    assert_within("{'op':'qr','x':'f32_1000000x256','out':'y','r':'w'}", 420, 22, 1800);
}

TEST(r_alone_takes_fewer_steps)
{
    assert_within("{'op':'qr','x':'f32_1000000x256','out':'_q','r':'w'}", 230, 16, 1400);
}

TEST(small_matrices_share_their_steps)
{
    assert_within("{'op':'cholesky','x':'f32_100000x32x32','out':'y'}", 1, 1, 1);
    assert_within("{'op':'solve','a':'f32_100000x3x3','b':'f32_3','out':'y'}", 7, 7, 10);
}

TEST(a_broadcast_matrix_is_factored_once)
{
    assert_within("{'op':'solve','a':'f32_256x256','b':'f32_1000x256x1','out':'y'}", 40, 12, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_matrix_is_copied_once),
        cmocka_unit_test(r_alone_takes_fewer_steps),
        cmocka_unit_test(small_matrices_share_their_steps),
        cmocka_unit_test(a_broadcast_matrix_is_factored_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
