/* The suite `all`: every suite that runs as a job and needs no input. */
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"

/* The probe is first, since its failure says the most. */
static const enum suite_id parts[] = {SUITE_probe,  SUITE_matmul, SUITE_bandwidth, SUITE_profile,
                                      SUITE_reduce, SUITE_fused,  SUITE_barrier,   SUITE_cache};

enum status all_suite_check(const struct suite_run *run, struct error *err)
{
    return check_float_dtype(run, err);
}

enum status all_suite_run(struct suite_run *run, struct error *err)
{
    run->part_count = COUNT_OF(parts);
    run->options.variant = "all";
    for (; run->part_index < run->part_count; run->part_index++) {
        const struct suite_runner *runner = &suite_runners[parts[run->part_index]];
        run->options.suite = suites[parts[run->part_index]].name;
        run->case_index = 0;
        run->case_ns = 0;
        if (runner->check(run, err) == STATUS_OK)
            TRY(runner->run(run, err));
        else
            RUN_NOTE(run, &run->report.notes, "%s was left out: %s", run->options.suite,
                     err->detail);
    }
    return STATUS_OK;
}
