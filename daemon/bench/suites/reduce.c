/* The reduce suite: the built-in sum of each column, by shape and by the size of a workgroup. */
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "bench/suites/sweep.h"

static enum status run_point(struct run *run, const struct sweep_point *point, struct error *err)
{
    struct trial trial = sweep_trial(run, point, false);
    const struct op op = sweep_sum(&trial.arena, point, NAMED("x"));
    trial.program.ops = (struct ops){&op, 1};
    return trial_run(run, &trial, err);
}

enum status reduce_suite_check(const struct run *run, struct error *err)
{
    TRY(check_float_dtype(run, err));
    return sweep_check(run, err);
}

enum status reduce_suite_run(struct run *run, struct error *err)
{
    return sweep_run(run, run_point, 1, err);
}
