/* bench_floors: the command line. queue_floors.py is its only user. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "floors.h"

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void *allocate(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, count, size);
    if (!memory)
        errx(EXIT_FAILURE, "cannot allocate %zu items of %zu bytes", count, size);
    return memory;
}

void write_rows(const void *rows, size_t count, size_t size)
{
    if (fwrite(rows, size, count, stdout) != count || fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot write the results");
}

static double number(const char *text, double least)
{
    const double most = 0x1p40;
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value >= least && value <= most))
        errx(EXIT_FAILURE, "'%s' is not a number from %g to %g", text, least, most);
    return value;
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "submit") == 0)
        measure_submit(argv[2], number(argv[3], 0));
    else if (argc == 4 && strcmp(argv[1], "idle") == 0)
        measure_idle(argv[2], (unsigned)number(argv[3], 1));
    else if (argc == 6 && strcmp(argv[1], "requests") == 0)
        measure_requests(&(struct requests_params){
            .address = argv[2],
            .connections = (size_t)number(argv[3], 1),
            .seconds = number(argv[4], 0),
            .pause = number(argv[5], 0),
        });
    else if (argc == 5 && strcmp(argv[1], "transfer") == 0)
        measure_transfer(argv[2], (size_t)number(argv[3], 4), (size_t)number(argv[4], 1));
    else
        errx(EXIT_FAILURE, "usage: submit DEVICE SECONDS\n"
                           "   or: idle DEVICE SECONDS\n"
                           "   or: requests ADDRESS CONNECTIONS SECONDS PAUSE\n"
                           "   or: transfer ADDRESS BYTES ROUNDS\n"
                           "ADDRESS is a port on loopback, or unix:PATH.");
    return EXIT_SUCCESS;
}
