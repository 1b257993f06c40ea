/* The cache of plans, which jobs share. The planner is pure, so a plan is valid for as long as its
 * inputs and the answers to its lookups are the same. For any thread. */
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
    /* These identify what the params point to. A plan is cached only if program_id is not 0. */
    uint64_t program_id, tuning_edition;
    struct text kernel_serials; /* The serial number of each `run` op's kernel, as bytes. */
};

struct plan_cache;

struct plan_cache *plan_cache_create(void);
void plan_cache_destroy(struct plan_cache *plans);

/* Finds the request's plan, or makes it. The caller releases *out with cached_release. */
MUST_USE enum status plan_cache_obtain(struct plan_cache *plans, const struct plan_request *request,
                                       struct shared_plan **out, struct error *err);

struct plan_stats plan_cache_stats(const struct plan_cache *plans);
