/* The compiler's child: this program, started again by shader/child.c to build one user's kernel.
 */
#pragma once

#include <stdbool.h>

/* Whether these are the arguments of such a start. */
bool compiler_is_child(int argc, char **argv);
/* Never returns. */
int compiler_main(char **argv);
