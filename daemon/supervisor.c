/* Forks a child, and sleeps on signals until it ends. The child does not exec the program's file
 * again, so an upgrade on disk cannot change what is restarted. */
#include "supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "notify.h"

/* The first restart is immediate. While children fail within STEADY_NS, the delay doubles. */
#define FIRST_DELAY_NS (250 * NS_PER_MS)
#define LONGEST_DELAY_NS (30 * NS_PER_SECOND)
#define STEADY_NS (60 * NS_PER_SECOND)

#define NEVER UINT64_MAX

enum { READY_SIGNAL = SIGUSR1 };

struct supervisor {
    const struct supervisor_params *params;
    struct child_state state;
    bool has_served;
    bool stopping;
    uint64_t kill_ns; /* When a child that is stopping runs out of time. */
};

static sigset_t watched_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD, READY_SIGNAL};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

/* Returns the next signal, or 0 at the deadline. */
static int await_signal(uint64_t deadline_ns)
{
    sigset_t set = watched_signals();
    for (uint64_t now_ns; (now_ns = clock_ns()) < deadline_ns;) {
        uint64_t left_ns = deadline_ns - now_ns;
        const struct timespec left = {(time_t)(left_ns / NS_PER_SECOND),
                                      (long)(left_ns % NS_PER_SECOND)};
        int number = sigtimedwait(&set, NULL, deadline_ns == NEVER ? NULL : &left);
        if (number > 0)
            return number;
    }
    return 0;
}

static bool asks_to_stop(int number)
{
    return number == SIGTERM || number == SIGINT;
}

static pid_t start_child(const struct supervisor *supervisor)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        log_write(LOG_ERROR, "cannot start a serving process: %s", strerrordesc_np(errno));
    if (child != 0)
        return child;
    /* A parent that is already gone sends no signal. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    const struct supervisor_params *params = supervisor->params;
    exit(params->serve(params->context, &supervisor->state)); // NOLINT(concurrency-mt-unsafe)
}

/* A child that is not ready is killed: it has accepted no work, and may be stuck in the driver. */
static void stop_child(struct supervisor *supervisor, pid_t child, int number)
{
    kill(child, *supervisor->state.ready ? number : SIGKILL);
    if (supervisor->stopping)
        return;
    supervisor->stopping = true;
    supervisor->kill_ns = clock_ns() + supervisor->params->stop_ns;
    notify_manager("STOPPING=1");
}

/* Gives the child's wait status. */
static int watch_child(struct supervisor *supervisor, pid_t child)
{
    int wait_status = 0;
    while (waitpid(child, &wait_status, WNOHANG) != child) {
        int number = await_signal(supervisor->kill_ns);
        if (asks_to_stop(number)) {
            stop_child(supervisor, child, number);
        } else if (number == SIGHUP) {
            kill(child, number);
        } else if (number == READY_SIGNAL && *supervisor->state.ready) {
            notify_manager("READY=1");
        } else if (number == 0) {
            log_write(LOG_ERROR, "the serving process has not stopped in time; killing it");
            kill(child, SIGKILL);
            supervisor->kill_ns = NEVER;
        }
    }
    return wait_status;
}

static void pause_until(struct supervisor *supervisor, uint64_t deadline_ns)
{
    for (int number; !supervisor->stopping && (number = await_signal(deadline_ns));)
        supervisor->stopping = asks_to_stop(number);
}

static uint64_t next_delay(const struct child_state *last, uint64_t lasted_ns)
{
    if (last->restarts == 0 || lasted_ns > last->delay_ns + STEADY_NS)
        return 0;
    return min_u64(max_u64(2 * last->delay_ns, FIRST_DELAY_NS), LONGEST_DELAY_NS);
}

/* Runs one child. Returns false, with the exit status, if there is to be no other. */
static bool run_child_once(struct supervisor *supervisor, int *status)
{
    struct child_state *state = &supervisor->state;
    uint64_t start_ns = clock_ns();
    *state->ready = false;
    pid_t child = start_child(supervisor);
    int wait_status = child > 0 ? watch_child(supervisor, child) : W_EXITCODE(EXIT_FAILURE, 0);
    supervisor->has_served |= *state->ready;

    bool as_asked = wait_status == 0 || (supervisor->stopping && !*state->ready);
    if (!as_asked && WIFSIGNALED(wait_status))
        log_write(LOG_ERROR, "the serving process ended on a signal: %s",
                  sigdescr_np(WTERMSIG(wait_status)));
    *status = as_asked ? EXIT_SUCCESS : EXIT_FAILURE;
    if (as_asked || supervisor->stopping || !supervisor->has_served)
        return false;

    /* A child waits out its own delay, so that it can answer meanwhile. This one may have died
     * first. */
    pause_until(supervisor, start_ns + state->delay_ns);
    state->delay_ns = next_delay(state, clock_ns() - start_ns);
    state->restarts++;
    *status = EXIT_SUCCESS;
    return !supervisor->stopping;
}

enum status supervisor_share(size_t size, void **out, struct error *err)
{
    *out = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (*out == MAP_FAILED)
        return error_set(err, STATUS_OUT_OF_MEMORY, "cannot map %zu bytes of shared memory: %s",
                         size, strerrordesc_np(errno));
    return STATUS_OK;
}

int supervisor_run(const struct supervisor_params *params)
{
    struct error err;
    void *ready = NULL;
    if (supervisor_share(sizeof(atomic_bool), &ready, &err) != STATUS_OK) {
        log_write(LOG_ERROR, "%s", err.detail);
        return EXIT_FAILURE;
    }
    sigset_t set = watched_signals();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL); /* If SIGCHLD stayed ignored, waitpid would find no child. */

    struct supervisor supervisor = {.params = params, .state.ready = ready, .kill_ns = NEVER};
    int status = EXIT_FAILURE;
    while (run_child_once(&supervisor, &status))
        log_write(LOG_WARNING, "starting another serving process, with a delay of %g s",
                  (double)supervisor.state.delay_ns / (double)NS_PER_SECOND);
    return status;
}

void supervisor_unblock_signals(void)
{
    sigset_t set = watched_signals();
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void supervisor_report_ready(const struct child_state *state)
{
    *state->ready = true;
    kill(getppid(), READY_SIGNAL);
}
