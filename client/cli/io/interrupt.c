/* Turns the signals that would end gpuctl into a flag. */
#include "cli/io/interrupt.h"

#include <signal.h>
#include <stddef.h>

#include "proto/base/attributes.h"

static volatile sig_atomic_t caught;

static void on_signal(int number)
{
    caught = number;
}

void interrupt_install(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* One that our parent ignores, as nohup does, is not meant for us. */
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        /* No SA_RESTART: a read that is blocked on a pipe must return. */
        action = (struct sigaction){.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
        sigaction(numbers[i], &action, NULL);
    }
}

int interrupt_signal(void)
{
    return caught;
}
