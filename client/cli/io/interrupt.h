/* Turns the signals that would end gpuctl into a flag, so that it can tidy up first. The same
 * signal a second time ends it at once. */
#pragma once

void interrupt_install(void);

/* The last such signal, or 0. */
int interrupt_signal(void);
