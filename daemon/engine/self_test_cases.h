/* The self-test's cases: for each feature, a small job that needs it and the right answer. */
#pragma once

#include "plan/planner.h"

struct self_test_case {
    struct op op;
    plan_function *planner; /* If this is not NULL, it is used instead of the op. */
    const double *answer;
    size_t count;
    double tolerance; /* Relative. */
};

struct self_test_params {
    const struct caps *caps;
    enum dtype dtype;
    struct arena *arena; /* The case lives here. */
};

struct self_test_probe {
    enum feature feature;
    const char *fault; /* Why the feature is off, if the answer is wrong. */
    /* Returns false if no kernel would use the feature on this device. */
    bool (*make)(const struct self_test_params *params, struct self_test_case *out);
    enum dtype dtype;
};

extern const struct self_test_probe self_test_probes[];
extern const size_t self_test_count;

/* NaN and each infinity match only themselves. */
bool self_test_case_accepts(const struct self_test_case *test_case, const struct tensor *result);
