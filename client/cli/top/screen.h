/* Borrows the whole terminal on standard output. It is given back as it was found: by screen_close,
 * by quick_exit, before a signal ends the process, and for as long as Ctrl-Z stops it. */
#pragma once

#include <stdbool.h>

bool screen_is_possible(void);

/* Call it after interrupt_install, and once. */
void screen_open(void);
void screen_close(void);

/* Replaces what is shown with as much of the lines as fits. They must be safe for a terminal. */
void screen_draw(const char *lines);

/* True if it has been resized or wiped since it was drawn. */
bool screen_is_stale(void);

/* Waits for a key, a signal or that long. True if the key was q, or the terminal is gone. */
bool screen_wait_for_quit(int ms);
