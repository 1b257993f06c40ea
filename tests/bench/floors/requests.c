/* A load generator that costs less than the daemon does, so that the daemon is what it measures. */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "floors.h"
#include "wire.h"

enum {
    MAX_THREADS = 4, /* The daemon has one thread for its connections, so these outrun it. */
    LAPS_PER_BLOCK = 1 << 16,
};

struct script {
    char *text;
    size_t size;
};

struct lap {
    double start, end, queue, gpu, total;
};

struct connection {
    size_t next; /* Where in the script its next request is. */
    double lap_start;
};

/* One thread's share of the connections. */
struct lane {
    const struct requests_params *params;
    struct script script;
    double deadline;
    pthread_t thread;

    size_t count, open;
    struct pollfd *sockets; /* One that has finished has an fd of -1. */
    struct connection *connections;
    struct message reply;
    struct lap *laps;
    size_t lap_count;
};

static struct script read_script(void)
{
    struct script script = {0};
    for (size_t got = BUFSIZ; got == BUFSIZ; script.size += got) {
        script.text = allocate(script.text, script.size + BUFSIZ, 1);
        got = fread(script.text + script.size, 1, BUFSIZ, stdin);
    }
    if (script.size == 0 || script.text[script.size - 1] != '\0')
        errx(EXIT_FAILURE, "standard input must hold requests, each ended by a NUL");
    return script;
}

static void send_next(struct lane *lane, size_t index)
{
    struct connection *connection = &lane->connections[index];
    const char *request = lane->script.text + connection->next;
    size_t size = strlen(request);
    if (connection->next == 0)
        connection->lap_start = seconds_now();
    wire_send(lane->sockets[index].fd, request, size);
    connection->next += size + 1;
}

static double job_seconds(const struct message *reply, const char *key)
{
    const char *at = strstr(reply->body, key);
    return at ? strtod(at + strlen(key), NULL) / 1000 : 0;
}

/* True if there is time for another. */
static bool end_lap(struct lane *lane, struct connection *connection)
{
    double end = seconds_now();
    if (lane->lap_count % LAPS_PER_BLOCK == 0)
        lane->laps = allocate(lane->laps, lane->lap_count + LAPS_PER_BLOCK, sizeof *lane->laps);
    lane->laps[lane->lap_count++] = (struct lap){
        .start = connection->lap_start,
        .end = end,
        .queue = job_seconds(&lane->reply, "\"queue_ms\":"),
        .gpu = job_seconds(&lane->reply, "\"gpu_ms\":"),
        .total = job_seconds(&lane->reply, "\"total_ms\":"),
    };
    connection->next = 0;
    if (lane->params->pause > 0)
        usleep((useconds_t)(lane->params->pause * 1e6));
    return end < lane->deadline;
}

static void take_reply(struct lane *lane, size_t index)
{
    struct connection *connection = &lane->connections[index];
    wire_receive_success(lane->sockets[index].fd, &lane->reply);
    if (connection->next < lane->script.size || end_lap(lane, connection)) {
        send_next(lane, index);
        return;
    }
    close(lane->sockets[index].fd);
    lane->sockets[index].fd = -1;
    lane->open--;
}

static void *run_lane(void *context)
{
    struct lane *lane = context;
    for (size_t i = 0; i < lane->count; i++)
        send_next(lane, i);
    while (lane->open > 0) {
        bool alone = lane->count == 1; /* It then waits in recv, and saves a system call. */
        if (!alone && poll(lane->sockets, lane->count, -1) < 0)
            err(EXIT_FAILURE, "cannot poll");
        for (size_t i = 0; i < lane->count; i++)
            if (alone || lane->sockets[i].revents)
                take_reply(lane, i);
    }
    return NULL;
}

/* A first request on each connection keeps its setting up out of the laps. */
static void connect_lane(struct lane *lane, size_t count)
{
    static const char greeting[] = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
    lane->count = lane->open = count;
    lane->sockets = allocate(NULL, count, sizeof *lane->sockets);
    lane->connections = allocate(NULL, count, sizeof *lane->connections);
    for (size_t i = 0; i < count; i++) {
        int fd = wire_connect(lane->params->address);
        wire_send(fd, greeting, strlen(greeting));
        wire_receive_success(fd, &lane->reply);
        lane->sockets[i] = (struct pollfd){.fd = fd, .events = POLLIN};
        lane->connections[i] = (struct connection){0};
    }
}

static void finish_lane(struct lane *lane)
{
    write_rows(lane->laps, lane->lap_count, sizeof *lane->laps);
    free(lane->laps);
    free(lane->reply.body);
    free(lane->connections);
    free(lane->sockets);
}

void measure_requests(const struct requests_params *params)
{
    struct script script = read_script();
    struct lane lanes[MAX_THREADS];
    size_t count = params->connections < MAX_THREADS ? params->connections : MAX_THREADS;
    for (size_t i = 0; i < count; i++) {
        lanes[i] = (struct lane){.params = params, .script = script};
        connect_lane(&lanes[i], (params->connections + i) / count);
    }
    for (size_t i = 0; i < count; i++) {
        lanes[i].deadline = seconds_now() + params->seconds;
        if (pthread_create(&lanes[i].thread, NULL, run_lane, &lanes[i]) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(lanes[i].thread, NULL);
    for (size_t i = 0; i < count; i++)
        finish_lane(&lanes[i]);
    free(script.text);
}
