/* The state directory as a whole: its format, and the lock that keeps it to one daemon. */
#pragma once

#include "proto/base/error.h"

/* Creates the directory if need be, and locks it until the caller and the children that it forks
 * afterwards have all ended. Refuses a directory that another daemon has locked, and changes
 * nothing in one of a newer format. */
MUST_USE enum status directory_claim(const char *path, struct error *err);

/* Marks a claimed directory as format 2, so that a gpuserve which knows only format 1 refuses it.
 * Call it before writing a manifest. Blocks, is for any thread, and gives 0 or else an errno. */
MUST_USE int directory_upgrade(const char *path);
