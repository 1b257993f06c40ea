/* File I/O that is safe against crashes. Each call blocks, and those that return an int return 0 or
 * an errno. A folder is an open descriptor, or AT_FDCWD. */
#pragma once

#include <stddef.h>

#include "proto/text/text.h"

/* Works like mkdir -p, with mode 0700. A failure shows when the folder is next used. */
void files_make_folders(const char *path);

MUST_USE int files_write(int file, const void *bytes, size_t size);
/* Gives ENODATA if the file ends first. */
MUST_USE int files_read(int file, void *bytes, size_t size);

/* Appends the whole of a file to `out`. */
MUST_USE int files_load(int folder, const char *name, struct text *out);

/* Writes and flushes NAME.new, and renames it to NAME. A failure changes nothing. The change
 * survives a power cut only once the folder has been flushed too. */
MUST_USE int files_replace(int folder, const char *name, const void *bytes, size_t size);
#define FILES_DRAFT ".new"

MUST_USE int files_flush_folder(int parent, const char *path);

/* Whether an errno means that the disk, a quota or the limit on a file's size is exhausted. */
bool files_are_full(int cause);
