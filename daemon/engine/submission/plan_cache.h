/* Plans that jobs share. The planner is pure, so a plan holds for as long as all that it was given,
 * and every answer that it got, is the same. For any thread. */
#pragma once

#include "base/containers/cache.h"
#include "base/containers/table.h"
#include "engine/engine.h"
#include "plan/ir/plan.h"
#include "proto/text/text.h"

/* What the planner asked about a name, and was told. */
struct premise {
    const char *name;
    enum status status;
    struct array_type type; /* With STATUS_OK. */
};

struct shared_plan {
    struct cached cached;
    struct plan plan;
    ARRAY(struct premise) premises;
    struct hashed_key *kernel_keys; /* For kernel_hold: one for each of the plan's kernels. */
};

struct plan_order {
    plan_function *planner;
    struct plan_params params;
    /* These stand for what the params point to. A plan is shared only if program_id is not 0. */
    uint64_t program_id, tuning_edition;
    struct text kernel_serials; /* Of what find_kernel gives for each `run` op, as bytes. */
};

struct plans;

struct plans *plans_create(void);
/* Accepts NULL. */
void plans_destroy(struct plans *plans);

/* Finds the plan that the order would give, or makes it. The caller holds *out. */
MUST_USE enum status plans_obtain(struct plans *plans, const struct plan_order *order,
                                  struct shared_plan **out, struct error *err);

struct plan_stats plans_stats(const struct plans *plans);
