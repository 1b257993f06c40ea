/* gpuctl top. */
#include <math.h>
#include <poll.h>

#include "cli/core/cli.h"
#include "cli/core/values.h"
#include "cli/io/interrupt.h"
#include "cli/io/need.h"
#include "cli/io/terminal.h"
#include "cli/top/sample.h"
#include "cli/top/screen.h"
#include "cli/top/view.h"
#include "src/core/clock.h"

/* In seconds. With none, a daemon that hangs would look as it last did for ever. */
#define DEFAULT_TIMEOUT "5"

enum { NAP_MS = 100 }; /* How long a signal or a resized window can go unnoticed. */

struct top {
    struct cli *cli;
    double interval_secs;
    uint64_t count; /* 0: no limit. */
    bool on_screen;
    struct sampler sampler;
    json_t *sample;
    gpuserve_status status; /* Of the sample. */
};

static void take(struct top *top)
{
    json_decref(top->sample);
    top->status = sample_take(top->cli->client, &top->sampler, &top->sample);
}

static void draw(const json_t *sample)
{
    char *page = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&page, &size);
    need_memory(file != NULL);
    view_page(file, sample);
    need_memory(fclose(file) == 0);
    screen_draw(page);
    free(page);
}

/* False if it could not be written. */
static bool show(const struct top *top)
{
    if (top->on_screen)
        draw(top->sample);
    else if (top->cli->json)
        terminal_json(stdout, top->sample);
    else
        view_line(stdout, top->sample);
    return fflush(stdout) == 0;
}

/* False if the user has had enough. */
static bool rest(const struct top *top)
{
    double end_ms = clock_ms() + top->interval_secs * 1000;
    for (double now_ms; !interrupt_signal() && (now_ms = clock_ms()) < end_ms;) {
        int nap_ms = (int)fmin(ceil(end_ms - now_ms), NAP_MS);
        if (top->on_screen && screen_is_stale())
            draw(top->sample);
        if (!top->on_screen)
            poll(NULL, 0, nap_ms);
        else if (screen_wait_for_quit(nap_ms))
            return false;
    }
    return !interrupt_signal();
}

/* True if it was the count that ended it. */
static bool watch(struct top *top)
{
    for (uint64_t shown = 0; top->count == 0 || shown < top->count; shown++) {
        if (!rest(top))
            return false;
        take(top);
        if (interrupt_signal() || !show(top))
            return false;
    }
    return true;
}

static enum outcome run(struct top *top)
{
    /* This one only starts the rates off. A daemon that was never there is more likely a mistake
     * than a restart. */
    take(top);
    STEP(cli_check(top->cli, top->status));

    if (top->on_screen)
        screen_open();
    bool counted_out = watch(top);
    if (top->on_screen)
        screen_close();
    if (!counted_out)
        return OUTCOME_DONE;
    if (top->on_screen && top->status == GPUSERVE_OK)
        view_page(stdout, top->sample); /* The last one would go with the screen, unread. */
    return cli_check(top->cli, top->status);
}

enum outcome cmd_top(struct cli *cli)
{
    struct args *args = &cli->args;
    struct top top = {
        .cli = cli, .interval_secs = 1, .on_screen = !cli->json && screen_is_possible()};
    STEP(value_seconds(args, OPTION_TOP_INTERVAL, &top.interval_secs));
    STEP(value_count(args, "--count", args->values[OPTION_TOP_COUNT], &top.count));
    if (!args->values[OPTION_GLOBAL_TIMEOUT]) {
        args->values[OPTION_GLOBAL_TIMEOUT] = DEFAULT_TIMEOUT;
        gpuserve_client_close(cli->client);
        STEP(cli_open_client(cli, &cli->client));
    }
    enum outcome outcome = run(&top);
    json_decref(top.sample);
    sampler_free(&top.sampler);
    return outcome;
}
