/* Files, written so that a crash leaves them whole. Each call blocks, and those that return an int
 * give 0 or else an errno. A folder is an open descriptor, or AT_FDCWD. */
#pragma once

#include <stddef.h>

#include "proto/text/text.h"

/* As mkdir -p, for the owner alone. What is done with the folder next reports any failure. */
void files_make_folders(const char *path);

MUST_USE int files_write(int file, const void *bytes, size_t size);
/* Gives ENODATA if the file ends first. */
MUST_USE int files_read(int file, void *bytes, size_t size);

/* Appends all of a file. */
MUST_USE int files_load(int folder, const char *name, struct text *out);

/* Writes and flushes NAME.new, and renames it to NAME. A failure changes nothing. Only once the
 * folder is flushed too will the change outlast a power cut. */
MUST_USE int files_replace(int folder, const char *name, const void *bytes, size_t size);
#define FILES_DRAFT ".new"

MUST_USE int files_flush_folder(int parent, const char *path);

/* Whether an errno means that there is no room. */
bool files_are_full(int cause);
