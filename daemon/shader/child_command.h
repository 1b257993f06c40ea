/* The arguments, environment and scratch folder that the compiler's child is started with. */
#pragma once

#include "base/containers/arena.h"

/* The child's arguments are this, its parent's process id, and then any number of paths, each
 * after one of the two prefixes. */
#define CHILD_ARGUMENT "--compiler-child"
#define CHILD_LIBRARIES "--libraries="
#define CHILD_SECRET "--secret="

/* Each list ends with NULL, and lives in `arena`. `scratch` may be NULL. */
char **child_arguments(struct arena *arena, const char *const *secrets);
char **child_environment(struct arena *arena, const char *scratch);

/* Creates an empty folder as one child's TMPDIR, since some drivers back their memory with a file
 * that they create and unlink. Returns NULL on failure, which other drivers do not mind. */
const char *child_scratch_create(struct arena *arena);
/* Accepts NULL. */
void child_scratch_remove(const char *scratch);
