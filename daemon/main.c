/* The daemon: reads its settings, wires the layers together, and serves until a signal. */
#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/readings.h"
#include "api/tuning_file.h"
#include "compiler/compiler.h"
#include "http/server.h"

enum { EXIT_USAGE = 2 };

/* Descriptors besides clients' own: the driver's, the cache's, and those of refused clients. */
enum { OTHER_DESCRIPTORS = 256 };

static const int stop_signals[] = {SIGTERM, SIGINT};

struct daemon {
    struct arena arena;
    struct settings settings;
    ARRAY(struct address) addresses;
    ARRAY(struct listener) listeners;
    struct loop *loop;
    struct event *signals[COUNT_OF(stop_signals)];
    bool stopping;
    struct api api;
    struct http_server *server;
};

static enum status configure(struct daemon *daemon, char **arguments, struct error *err)
{
    TRY(config_load((const char *const *)arguments, (const char *const *)environ, &daemon->arena,
                    &daemon->settings, err));
    const struct strings *listen = &daemon->settings.listen;
    for (size_t i = 0; i < listen->count; i++)
        TRY(address_parse(listen->items[i], ARRAY_PUSH(&daemon->arena, &daemon->addresses), err));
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
    log_write(LOG_INFO, "stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    daemon->stopping = true;
}

static enum status watch_signals(struct daemon *daemon, struct error *err)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        daemon->signals[i] =
            evsignal_new(loop_events(daemon->loop), stop_signals[i], on_signal, daemon);
        if (!daemon->signals[i] || evsignal_add(daemon->signals[i], NULL) != 0)
            return error_set(err, STATUS_INTERNAL, "cannot handle signal %d", stop_signals[i]);
    }
    return STATUS_OK;
}

static enum status open_listeners(struct daemon *daemon, struct error *err)
{
    for (size_t i = 0; i < daemon->addresses.count; i++) {
        struct listener listener;
        TRY(listener_open(&daemon->addresses.items[i], &listener, err));
        *ARRAY_PUSH(&daemon->arena, &daemon->listeners) = listener;
    }
    return STATUS_OK;
}

/* The listeners come before the device, so that a port in use is reported at once. */
static enum status start(struct daemon *daemon, struct error *err)
{
    const struct settings *settings = &daemon->settings;
    log_set_level(settings->log_level);
    raise_descriptor_limit(settings->max_connections);
    TRY(loop_create(&daemon->loop, err));
    TRY(watch_signals(daemon, err));
    TRY(open_listeners(daemon, err));

    struct engine_params engine = {
        .loop = daemon->loop,
        .device = settings->device,
        .state_dir = settings->state_dir,
        .memory_limit = settings->memory_limit,
        .limits = {.queue = settings->max_queue,
                   .queue_bytes = settings->max_queue_bytes,
                   .result_seconds = settings->result_seconds,
                   .result_bytes = settings->max_result_bytes,
                   .kernel_bytes = settings->max_kernel_bytes,
                   .named_kernel_bytes = settings->max_named_kernel_bytes,
                   .compile_seconds = settings->compile_timeout,
                   .compile_bytes = settings->compile_memory},
        .skip_self_test = settings->skip_self_test,
        .guard_memory = settings->guard_memory,
    };
    daemon->api.settings = settings;
    daemon->api.readings = readings_create(settings);
    TRY(engine_create(&engine, &daemon->api.engine, err));
    daemon->api.tuning_file = tuning_file_open(daemon->api.engine, settings->state_dir);

    struct http_server_params server = {
        .api = &daemon->api,
        .listeners = daemon->listeners.items,
        .listener_count = daemon->listeners.count,
    };
    return http_server_create(&server, &daemon->server, err);
}

static void announce(const struct daemon *daemon)
{
    const struct caps *caps = engine_caps(daemon->api.engine);
    log_write(LOG_INFO, "gpuserve " GPUSERVE_VERSION " on %s (%s), using up to %s of its memory",
              caps->name, device_type_name(caps->type),
              size_text(engine_stats(daemon->api.engine).memory.limit_bytes).chars);
    if (caps->type == DEVICE_CPU)
        log_write(LOG_WARNING, "this device is not a GPU: kernels run on the CPU, far more slowly");
    for (size_t i = 0; i < daemon->listeners.count; i++)
        log_write(LOG_INFO, "listening on %s",
                  address_text(&daemon->listeners.items[i].address).chars);
}

static enum status serve(struct daemon *daemon, struct error *err)
{
    TRY(start(daemon, err));
    announce(daemon);
    while (!daemon->stopping)
        loop_turn(daemon->loop);
    return STATUS_OK;
}

/* Undoes as much of start as was done. The engine stops first, so that requests which wait on it
 * get their answer; it goes last, because workers may hold jobs for requests that are gone. */
static void stop(struct daemon *daemon)
{
    if (daemon->api.engine)
        engine_stop(daemon->api.engine);
    http_server_destroy(daemon->server);
    for (size_t i = 0; i < daemon->listeners.count; i++)
        listener_close(&daemon->listeners.items[i]);
    if (daemon->loop)
        loop_drain(daemon->loop);
    readings_destroy(daemon->api.readings);
    tuning_file_close(daemon->api.tuning_file);
    engine_destroy(daemon->api.engine);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        if (daemon->signals[i])
            event_free(daemon->signals[i]);
    loop_destroy(daemon->loop);
}

int main(int argc, char **argv)
{
    if (compiler_is_child(argc, argv))
        return compiler_main(argv);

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
    } else if (serve(&daemon, &err) != STATUS_OK) {
        log_write(LOG_ERROR, "%s", err.detail);
        code = EXIT_FAILURE;
    }
    stop(&daemon);
    arena_free(&daemon.arena);
    return code;
}
