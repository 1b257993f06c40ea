/* The measurements of bench_floors. Each writes rows of doubles to standard output, with times in
 * seconds, and ends the process with a message if anything goes wrong. */
#pragma once

#include <stddef.h>

/* Submits a tiny dispatch and polls for its end, over and over. A row is one's time. */
void measure_submit(const char *device_name, double seconds);

/* Keeps the device open and sleeps. The row is the CPU time that the driver takes meanwhile. */
void measure_idle(const char *device_name, unsigned seconds);

struct requests_params {
    const char *address;
    size_t connections;
    double seconds; /* No lap starts later than this, but each connection makes at least one. */
    double pause;   /* Between laps. */
};

/* Standard input holds HTTP requests, each ended by a NUL. In a lap, a connection makes all of them
 * in turn. A row is a lap's start and end, then the queue, GPU and total time of the first job in
 * its last reply, or zeros. */
void measure_requests(const struct requests_params *params);

/* A row is the time to upload and to download: with the daemon, then with a plain peer. */
void measure_transfer(const char *address, size_t bytes, size_t rounds);

double seconds_now(void);
/* Resizes as realloc does. */
void *allocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void write_rows(const void *rows, size_t count, size_t size);
