/* Tenants' lifetimes. */
#include "engine/jobs/tenant.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"

struct tenant *tenant_find(const struct table *tenants, const char *name)
{
    return table_find(tenants, name, strlen(name));
}

struct tenant *tenant_ref(struct table *tenants, const char *name)
{
    struct tenant *tenant = tenant_find(tenants, name);
    if (!tenant) {
        tenant = NEW(struct tenant);
        tenant->tenants = tenants;
        tenant->name = alloc_string(name);
        TAILQ_INIT(&tenant->jobs);
        TAILQ_INIT(&tenant->live_jobs);
        table_insert(tenants, tenant->name, strlen(name), tenant);
    }
    tenant->refcount++;
    return tenant;
}

void tenant_release(struct tenant *tenant)
{
    if (--tenant->refcount > 0)
        return;
    table_remove(tenant->tenants, tenant->name, strlen(tenant->name));
    backlogs_free(&tenant->backlogs);
    free(tenant->name);
    free(tenant);
}
