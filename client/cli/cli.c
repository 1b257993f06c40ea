/* What every command works with: its arguments, the client, and the way to report a failure. */
#include "cli/cli.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "cli/advice.h"
#include "cli/diagnostics.h"
#include "cli/interrupt.h"
#include "cli/need.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "proto/json.h"

/* An empty variable counts as not set. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool should_stop(void *context)
{
    const struct cli *cli = context;
    return interrupt_signal() && !cli->shielded;
}

enum outcome cli_open_client(struct cli *cli, gpuserve_client **out)
{
    const char *url = cli->args.values[OPTION_GLOBAL_URL];
    const char *ca_file = cli->args.values[OPTION_GLOBAL_CA_FILE];
    double timeout = 0, retry = 0;
    STEP(value_seconds(&cli->args, OPTION_GLOBAL_RETRY, &retry));
    STEP(value_seconds(&cli->args, OPTION_GLOBAL_TIMEOUT, &timeout));
    gpuserve_client_params params = {
        .struct_size = sizeof params,
        .url = url ? url : variable("GPUSERVE_URL"),
        .namespace_name = cli->args.values[OPTION_GLOBAL_NAMESPACE],
        .token = variable("GPUSERVE_TOKEN"),
        .timeout_ms = (uint32_t)ceil(timeout * 1000),
        .should_stop = should_stop,
        .context = cli,
        .retry_ms = (uint64_t)ceil(retry * 1000),
        .ca_file = ca_file ? ca_file : variable("GPUSERVE_CA_FILE"),
    };
    gpuserve_status status = gpuserve_client_open(&params, out);
    return cli_check_client(cli, *out, status);
}

static void print_json_error(gpuserve_status status, const char *detail)
{
    struct text json = {0};
    text_printf(&json, "{\"code\":\"%s\",\"detail\":", gpuserve_status_name(status));
    json_append_string(&json, detail);
    text_append(&json, "}");
    need_memory(!json.failed);
    terminal_json_text(stderr, json.chars);
    text_free(&json);
}

enum outcome cli_fail(const struct cli *cli, gpuserve_status status, const char *format, ...)
{
    if (interrupt_signal() == SIGPIPE) /* Our reader has had enough, as `head` does. */
        return OUTCOME_FAILED;

    char *message;
    va_list list;
    va_start(list, format);
    need_memory(vasprintf(&message, format, list) >= 0);
    va_end(list);
    char *detail = advice_with_options(cli->args.command, message);
    free(message);

    struct progress bar = cli->bar;
    progress_clear(&bar);
    fflush(stdout);
    if (cli->json)
        print_json_error(status, detail);
    else if (status > GPUSERVE_ERROR_OTHER)
        terminal_line(stderr, "gpuctl: %s: %s", gpuserve_status_name(status), detail);
    else
        terminal_line(stderr, "gpuctl: %s", detail);
    free(detail);
    return OUTCOME_FAILED;
}

enum outcome cli_fail_file(const struct cli *cli, const char *verb, const char *path)
{
    return cli_fail(cli, GPUSERVE_ERROR_FILE, "cannot %s %s: %s", verb, path, strerror(errno));
}

static const char *advice(gpuserve_status status)
{
    switch (status) {
    case GPUSERVE_ERROR_CONNECT:
        return "; start one with `gpuserve`, or give its address with --url or GPUSERVE_URL";
    case GPUSERVE_ERROR_TLS:
        return "; check the URL, or give the certificate's authority with --ca-file";
    case GPUSERVE_ERROR_UNAUTHORIZED:
        return "; gpuctl takes its token from GPUSERVE_TOKEN";
    default:
        return "";
    }
}

enum outcome cli_check(const struct cli *cli, gpuserve_status status)
{
    return cli_check_client(cli, cli->client, status);
}

enum outcome cli_check_client(const struct cli *cli, const gpuserve_client *client,
                              gpuserve_status status)
{
    if (status == GPUSERVE_OK)
        return OUTCOME_DONE;
    const char *detail = gpuserve_client_error(client);
    if (status == GPUSERVE_ERROR_USAGE)
        return args_misused(&cli->args, "%s", detail);
    if (diagnostics_report(cli, status))
        return OUTCOME_FAILED;
    return cli_fail(cli, status, "%s%s", detail, advice(status));
}
