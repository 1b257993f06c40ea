/* Plans that jobs share. The planner is pure, so a plan holds for as long as all that it was given,
 * and every answer that it got, is the same. For any thread. */
#pragma once

#include "base/containers/cache.h"
#include "base/containers/table.h"
#include "engine/types/stats.h"
#include "plan/planner.h"
#include "proto/text/text.h"

/* What the planner asked about a name, and was told. */
struct plan_guard {
    const char *name;
    enum status status;
    struct array_type type; /* With STATUS_OK. */
};

struct shared_plan {
    struct cached cached;
    struct plan plan;
    ARRAY(struct plan_guard) guards;
    struct hashed_key *kernel_keys; /* For kernel_ref: one for each of the plan's kernels. */
};

struct plan_request {
    plan_function *planner;
    struct plan_params params;
    /* These stand for what the params point to. A plan is shared only if program_id is not 0. */
    uint64_t program_id, tuning_edition;
    struct text kernel_serials; /* Of what find_kernel gives for each `run` op, as bytes. */
};

struct plan_cache;

struct plan_cache *plan_cache_create(void);
/* Accepts NULL. */
void plan_cache_destroy(struct plan_cache *plans);

/* Finds the plan that the order would give, or makes it. The caller holds *out. */
MUST_USE enum status plan_cache_obtain(struct plan_cache *plans, const struct plan_request *request,
                                       struct shared_plan **out, struct error *err);

struct plan_stats plan_cache_stats(const struct plan_cache *plans);
