/* The daemon: reads its settings and takes what must outlast a restart; then, in each child of the
 * supervisor, wires the layers together and serves. */
#include <event2/event.h>
#include <inttypes.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/json/program_cache.h"
#include "api/json/request_cache.h"
#include "api/routes/kernels/tuning_file.h"
#include "base/async/timer.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/entropy.h"
#include "compiler/compiler.h"
#include "compiler/sandbox/sandbox.h"
#include "engine/kernels/denylist.h"
#include "http/server.h"
#include "state/directory.h"
#include "supervisor.h"

enum { EXIT_USAGE = 2 };

/* File descriptors for other uses than connections: the driver, the cache and refused clients. */
enum { OTHER_DESCRIPTORS = 256 };

/* The time allowed after a drain for the last replies, and for the work on the device. */
#define STOP_MARGIN_NS (15 * NS_PER_SECOND)

/* The child of a daemon that was killed keeps its sockets for a moment. */
enum { LISTEN_ATTEMPTS = 50, LISTEN_PAUSE_US = 20000 };

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    struct arena arena;
    struct settings settings;
    ARRAY(struct address) addresses;
    ARRAY(struct listener) listeners;
    struct denylist *denylist;

    /* The rest belongs to a child of the supervisor. */
    struct loop *loop;
    struct event *signals[COUNT_OF(handled_signals)];
    int stop_signal;
    struct timer pause;
    bool paused;
    struct credentials credentials;
    struct engine *engine;
    struct api api;
    struct http_server *server;
};

static enum status configure(struct daemon *daemon, char **arguments, struct error *err)
{
    TRY(config_load((const char *const *)arguments, (const char *const *)environ, &daemon->arena,
                    &daemon->settings, err));
    const struct strings *listen = &daemon->settings.listen;
    for (size_t i = 0; i < listen->count; i++)
        TRY(address_parse(listen->items[i], daemon->settings.token_file != NULL,
                          ARRAY_PUSH(&daemon->arena, &daemon->addresses), err));
    return STATUS_OK;
}

static void raise_descriptor_limit(uint64_t connections)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max < connections + OTHER_DESCRIPTORS)
        log_write(LOG_WARNING,
                  "the limit on open files is too low for %" PRIu64 " connections; raise it "
                  "(ulimit -Hn), or lower --max-connections",
                  connections);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct daemon *daemon = context;
    if (number == SIGHUP) {
        credentials_reload(&daemon->credentials, daemon->loop);
        return;
    }
    log_write(LOG_INFO, "stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    daemon->stop_signal = number;
}

static enum status watch_signals(struct daemon *daemon, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        daemon->signals[i] =
            evsignal_new(loop_events(daemon->loop), handled_signals[i], on_signal, daemon);
        if (!daemon->signals[i] || evsignal_add(daemon->signals[i], NULL) != 0)
            return error_set(err, STATUS_INTERNAL, "cannot handle signal %d", handled_signals[i]);
    }
    supervisor_unblock_signals();
    return STATUS_OK;
}

static enum status open_listener(const struct address *address, const struct settings *settings,
                                 struct listener *out, struct error *err)
{
    for (int attempt = 1;; attempt++) {
        enum status status = listener_open(address, settings, out, err);
        if (status != STATUS_UNAVAILABLE || attempt == LISTEN_ATTEMPTS)
            return status;
        usleep(LISTEN_PAUSE_US);
    }
}

static enum status open_listeners(struct daemon *daemon, struct error *err)
{
    for (size_t i = 0; i < daemon->addresses.count; i++) {
        struct listener listener;
        TRY(open_listener(&daemon->addresses.items[i], &daemon->settings, &listener, err));
        *ARRAY_PUSH(&daemon->arena, &daemon->listeners) = listener;
    }
    return STATUS_OK;
}

static void end_pause(struct timer *timer)
{
    CONTAINER_OF(timer, struct daemon, pause)->paused = false;
}

static void begin_pause(struct daemon *daemon, uint64_t duration_ns)
{
    daemon->paused = duration_ns > 0;
    if (daemon->paused)
        timer_set(&daemon->pause, duration_ns);
}

static enum status start_engine(struct daemon *daemon, struct error *err)
{
    const struct settings *settings = &daemon->settings;
    const struct engine_params engine = {.loop = daemon->loop,
                                         .settings = settings,
                                         .accounts = daemon->credentials.accounts,
                                         .boot_id = daemon->api.boot_id,
                                         .denylist = daemon->denylist};
    daemon->api.request_cache = request_cache_create(settings);
    daemon->api.program_cache = program_cache_create();
    TRY(engine_create(&engine, &daemon->engine, err));
    TRY(engine_restore(daemon->engine, err));
    daemon->api.engine = daemon->engine;
    daemon->api.tuning_file = tuning_file_open(daemon->api.engine, settings->state_dir);
    return STATUS_OK;
}

/* HTTP starts before the device, so that clients are told why they must wait. */
static enum status start(struct daemon *daemon, const struct child_state *state, struct error *err)
{
    /* Each child reads the tokens for itself, or a restart would bring back revoked ones. */
    TRY(credentials_open(&daemon->credentials, &daemon->settings, err));
    TRY(loop_create(&daemon->loop, err));
    timer_init(&daemon->pause, daemon->loop, end_pause);
    TRY(watch_signals(daemon, err));

    struct api *api = &daemon->api;
    api->loop = daemon->loop;
    task_queue_init(&api->workers, daemon->loop, task_queue_cpu_width());
    api->settings = &daemon->settings;
    api->restarts = state->restarts;
    (void)snprintf(api->boot_id, sizeof api->boot_id, "%016" PRIx64, entropy_u64());
    struct http_server_params server = {
        .api = api,
        .credentials = &daemon->credentials,
        .listeners = daemon->listeners.items,
        .listener_count = daemon->listeners.count,
    };
    TRY(http_server_create(&server, &daemon->server, err));

    begin_pause(daemon, state->delay_ns);
    while (daemon->paused)
        loop_turn(daemon->loop);
    return start_engine(daemon, err);
}

static void announce(const struct daemon *daemon)
{
    const struct caps *caps = engine_caps(daemon->api.engine);
    log_write(LOG_INFO,
              "gpuserve " GPUSERVE_VERSION
              " in process %d, on %s (%s), using up to %s of its memory",
              getpid(), caps->name, device_type_name(caps->type),
              size_text(engine_stats(daemon->api.engine).memory.limit_bytes).chars);
    if (caps->type == DEVICE_CPU)
        log_write(LOG_WARNING, "this device is not a GPU: kernels run on the CPU, far more slowly");
    if (caps_has(caps, FEATURE_USER_KERNELS))
        sandbox_log_support();
    for (size_t i = 0; i < daemon->listeners.count; i++)
        listener_announce(&daemon->listeners.items[i]);
}

/* Serves until a signal or a device failure. SIGTERM waits for work under way, and SIGINT does
 * not. */
static void serve(struct daemon *daemon)
{
    const struct engine *engine = daemon->api.engine;
    while (!daemon->stop_signal && !engine_failure(engine))
        loop_turn(daemon->loop);
    daemon->api.draining = true;
    begin_pause(daemon, daemon->settings.drain_timeout * NS_PER_SECOND);
    while (daemon->stop_signal == SIGTERM && daemon->paused && engine_is_busy(engine) &&
           !engine_failure(engine))
        loop_turn(daemon->loop);
}

/* Undoes as much of start as was done. The engine stops first, so that requests which wait on it
 * get their answer; it goes last, because workers may hold jobs for requests that are gone. */
static void stop(struct daemon *daemon)
{
    if (daemon->engine)
        engine_stop(daemon->engine);
    http_server_destroy(daemon->server);
    /* Nothing can stop a kernel, so the driver might never return from a call to clean up. */
    if (daemon->engine && engine_failure(daemon->engine)) {
        engine_abandon(daemon->engine);
        _exit(EXIT_FAILURE);
    }
    if (daemon->loop)
        loop_drain(daemon->loop);
    task_queue_free(&daemon->api.workers);
    request_cache_destroy(daemon->api.request_cache);
    cache_destroy(daemon->api.program_cache);
    tuning_file_close(daemon->api.tuning_file);
    engine_destroy(daemon->engine);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        if (daemon->signals[i])
            event_free(daemon->signals[i]);
    timer_free(&daemon->pause);
    loop_destroy(daemon->loop);
    credentials_close(&daemon->credentials);
}

static int run_child(void *context, const struct child_state *state)
{
    struct daemon *daemon = context;
    struct error err;
    enum status status = start(daemon, state, &err);
    if (status == STATUS_OK) {
        supervisor_report_ready(state);
        announce(daemon);
        serve(daemon);
    } else {
        log_write(LOG_ERROR, "%s", err.detail);
    }
    stop(daemon);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Sets up what every child inherits. */
static enum status prepare(struct daemon *daemon, struct error *err)
{
    const struct settings *settings = &daemon->settings;
    log_set_level(settings->log_level);
    log_set_format(settings->log_format);
    raise_descriptor_limit(settings->max_connections);
    json_object_seed(0); /* jansson asks for this before there are threads. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file that may grow no more is a full disk, not a crash. */
    if (settings->state_dir)
        TRY(directory_claim(settings->state_dir, err));
    TRY(open_listeners(daemon, err));
    return supervisor_share(sizeof *daemon->denylist, (void **)&daemon->denylist, err);
}

int main(int argc, char **argv)
{
    if (compiler_is_child(argc, argv))
        return compiler_main(argv);

    alloc_tune();
    struct daemon daemon = {0};
    struct error err;
    int code = EXIT_SUCCESS;
    if (configure(&daemon, argv + (argc > 0), &err) != STATUS_OK) {
        fprintf(stderr, "gpuserve: %s\nTry 'gpuserve --help'.\n", err.detail);
        code = EXIT_USAGE;
    } else if (daemon.settings.help) {
        config_print_help(stdout);
    } else if (daemon.settings.version) {
        puts("gpuserve " GPUSERVE_VERSION);
    } else if (prepare(&daemon, &err) != STATUS_OK) {
        log_write(LOG_ERROR, "%s", err.detail);
        code = EXIT_FAILURE;
    } else {
        uint64_t stop_ns = daemon.settings.drain_timeout * NS_PER_SECOND + STOP_MARGIN_NS;
        code = supervisor_run(&(struct supervisor_params){run_child, &daemon, stop_ns});
    }
    for (size_t i = 0; i < daemon.listeners.count; i++)
        listener_close(&daemon.listeners.items[i]);
    arena_free(&daemon.arena);
    return code;
}
