/* The self-test's questions: for a feature, a small job that needs it, and the right answer. Pure.
 */
#pragma once

#include "plan/planner.h"

struct self_test_case {
    struct op op;
    plan_function *planner; /* Instead of the op, if not NULL. */
    const double *answer;
    size_t count;
    double tolerance; /* Relative. */
};

struct probe {
    enum feature feature;
    const char *fault; /* Why the feature is off, if the answer is wrong. */
    /* The trial lives in the arena. False if no kernel would use the feature on this device. */
    bool (*pose)(const struct caps *caps, struct arena *arena, struct self_test_case *out);
};

extern const struct probe cases[];
extern const size_t probe_count;

/* NaN and each infinity match only themselves. */
bool self_test_case_accepts(const struct self_test_case *test_case, const struct tensor *result);
