/* Starts a named thread that takes no signals. */
#include "base/async/thread.h"

#include <signal.h>

enum status thread_start(const char *name, void *(*run)(void *), void *argument, pthread_t *out,
                         struct error *err)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(out, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result != 0)
        return error_set(err, STATUS_UNAVAILABLE,
                         "cannot start the thread \"%s\" (error %d); check the limit on processes",
                         name, result);
    pthread_setname_np(*out, name);
    return STATUS_OK;
}
