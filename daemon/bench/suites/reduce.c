/* The reduce suite: the built-in sum of each column, by shape and by the size of a workgroup. */
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "bench/suites/sweep.h"

static enum status run_point(struct suite_run *run, const struct sweep_point *point,
                             struct error *err)
{
    struct case_spec spec = sweep_case(run, point, false);
    const struct op op = sweep_sum(&spec.arena, point, NAMED("x"));
    spec.program.ops = (struct ops){&op, 1};
    return case_run(run, &spec, err);
}

enum status reduce_suite_check(const struct suite_run *run, struct error *err)
{
    TRY(check_float_dtype(run, err));
    return sweep_check(run, err);
}

enum status reduce_suite_run(struct suite_run *run, struct error *err)
{
    return sweep_run(run, run_point, 1, err);
}
