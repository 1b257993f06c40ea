/* The tuning that a user has stored, kept in step between the state directory and the engine. */
#pragma once

#include "engine/engine.h"
#include "engine/execution/tuning_holder.h"

struct tuning_file;

/* Gives the engine the tuning in the folder, if there is one for its device. It blocks. Both
 * arguments are borrowed; with no folder, nothing is kept on disk. */
struct tuning_file *tuning_file_open(struct engine *engine, const char *folder);
/* Accepts NULL. */
void tuning_file_close(struct tuning_file *file);

/* From any thread: whether a user's tuning is in force, rather than the built-in one. */
bool tuning_file_is_in_force(const struct tuning_file *file);

/* Stores a tuning and puts it in force; NULL goes back to the built-in one. A failure changes
 * nothing. Any thread that may block can call it. */
MUST_USE enum status tuning_file_set(struct tuning_file *file, const struct tuning *tuning,
                                     struct error *err);
