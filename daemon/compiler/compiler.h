/* The compiler's child is this program, started again by shader/child.c to build one kernel. */
#pragma once

#include <stdbool.h>

/* Whether the program was started as the child. */
bool compiler_is_child(int argc, char **argv);
/* Never returns. */
int compiler_main(char **argv);
