/* Turns the daemon's problem documents into statuses. */
#include "src/core/problem.h"

static const char *const names[] = {
    [GPUSERVE_OK] = "ok",
    [GPUSERVE_ERROR_USAGE] = "usage",
    [GPUSERVE_ERROR_HOST_MEMORY] = "host_memory",
    [GPUSERVE_ERROR_CONNECT] = "connect",
    [GPUSERVE_ERROR_TRANSPORT] = "transport",
    [GPUSERVE_ERROR_DEADLINE] = "deadline",
    [GPUSERVE_ERROR_PROTOCOL] = "protocol",
    [GPUSERVE_ERROR_FILE] = "file",
    [GPUSERVE_ERROR_INTERRUPTED] = "interrupted",
    [GPUSERVE_ERROR_TLS] = "tls",
    [GPUSERVE_ERROR_OTHER] = "other",
#define X(name, code, http) [GPUSERVE_ERROR_##name] = (code),
#include "proto/tables/errors.def"
#undef X
};

/* A new row of errors.def does not compile until gpuserve.h gives it a lasting number. */
static const gpuserve_status public_statuses[] = {
#define X(name, code, http) [STATUS_##name] = GPUSERVE_ERROR_##name,
#include "proto/tables/errors.def"
#undef X
};

const char *gpuserve_status_name(gpuserve_status status)
{
    return (size_t)status < COUNT_OF(names) && names[status] ? names[status] : "other";
}

static const char *field(const json_t *problem, const char *key)
{
    return json_string_value(json_object_get(problem, key));
}

bool problem_is_valid(const json_t *problem)
{
    return field(problem, "code") && field(problem, "detail");
}

gpuserve_status problem_report(gpuserve_client *client, const json_t *problem)
{
    enum status known;
    gpuserve_status status = status_parse(field(problem, "code"), &known) ? public_statuses[known]
                                                                          : GPUSERVE_ERROR_OTHER;
    status = client_fail(client, status, "%s", field(problem, "detail"));
    client->diagnostics = json_incref(json_object_get(problem, "diagnostics"));
    const char *pointer = field(problem, "pointer");
    if (pointer)
        client->error.status = error_within(&client->error, "%s", pointer);
    return status;
}
