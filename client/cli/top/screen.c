/* Takes over the whole terminal. The state is static, since signal handlers need it. */
#include "cli/top/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "cli/io/need.h"
#include "proto/text/text.h"

/* The alternate screen, with no cursor. Lines do not wrap, so the terminal, which knows how wide
 * each character is, cuts them. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

enum { DEFAULT_ROWS = 24 };

static volatile sig_atomic_t is_open, was_wiped;
static bool has_keys; /* Standard input is a terminal, whose mode was found_mode. */
static struct termios found_mode;
static struct winsize drawn_size;

/* This and the next three functions may run in a signal handler. They ignore the terminal's
 * errors. */
static void emit(const char *bytes)
{
    ssize_t written;
    while (*bytes && (written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes, strlen(bytes)))) > 0)
        bytes += written;
}

static void set_mode(const struct termios *mode)
{
    if (has_keys)
        (void)TEMP_FAILURE_RETRY(tcsetattr(STDIN_FILENO, TCSANOW, mode));
}

static void enter(void)
{
    struct termios mode = found_mode;
    mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    set_mode(&mode);
    emit(ENTER);
    was_wiped = true;
}

static void leave(void)
{
    emit(LEAVE);
    set_mode(&found_mode);
}

/* Restores the terminal and lets the signal take its default action. Only a stop, as by Ctrl-Z,
 * returns from that. */
static void on_signal(int number)
{
    int saved_errno = errno;
    struct sigaction ours;
    if (is_open)
        leave();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(number);
    sigaction(number, &ours, NULL);
    if (is_open)
        enter();
    errno = saved_errno;
}

static void guard_signals(void)
{
    static const int numbers[] = {SIGINT,  SIGTERM, SIGHUP,  SIGPIPE, SIGQUIT, SIGTSTP, SIGABRT,
                                  SIGSEGV, SIGBUS,  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0)
            continue;
        if (action.sa_handler == SIG_DFL)
            action = (struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER};
        /* A second Ctrl-C must not end us before the first has been seen to. */
        action.sa_flags &= ~(int)SA_RESETHAND;
        sigaction(numbers[i], &action, NULL);
    }
}

bool screen_is_possible(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void screen_open(void)
{
    has_keys = tcgetattr(STDIN_FILENO, &found_mode) == 0;
    guard_signals();
    need_memory(at_quick_exit(screen_close) == 0);
    is_open = true;
    enter();
}

void screen_close(void)
{
    if (is_open)
        leave();
    is_open = false;
}

static struct winsize measure(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0)
        size.ws_row = DEFAULT_ROWS;
    return size;
}

void screen_draw(const char *lines)
{
    was_wiped = false;
    drawn_size = measure();
    struct text out = {0};
    text_append(&out, HOME);
    for (int row = 0; *lines && row < drawn_size.ws_row; row++) {
        int length = (int)strcspn(lines, "\n");
        text_printf(&out, "%s%.*s" ERASE_LINE, row ? "\r\n" : "", length, lines);
        lines += length + (lines[length] == '\n');
    }
    text_append(&out, ERASE_BELOW);
    need_memory(!out.failed);
    emit(out.chars);
    text_free(&out);
}

bool screen_is_stale(void)
{
    struct winsize size = measure();
    return was_wiped || size.ws_row != drawn_size.ws_row || size.ws_col != drawn_size.ws_col;
}

bool screen_wait_for_quit(int ms)
{
    struct pollfd keys = {.fd = has_keys ? STDIN_FILENO : -1, .events = POLLIN};
    if (poll(&keys, 1, ms) <= 0)
        return false;
    char key = 0;
    ssize_t size = read(STDIN_FILENO, &key, 1);
    return size < 0 ? errno != EINTR : size == 0 || key == 'q';
}
