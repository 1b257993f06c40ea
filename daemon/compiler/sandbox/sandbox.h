/* Confines the compiler's child, as far as Linux supports it. Landlock limits the files that the
 * child may open, and seccomp the system calls that it may make. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/base/error.h"

/* The lists end with NULL. */
struct sandbox_paths {
    const char **library_folders; /* Where the daemon found its libraries and its driver. */
    const char **secrets; /* Files and folders to hide, even inside a folder that drivers read. */
    const char *scratch;  /* The one folder where it may create files. May be NULL. */
};

/* Call this before the process has a second thread, since Landlock does not reach existing ones. It
 * skips a mechanism that Linux lacks, and fails if one that is there cannot be applied. */
MUST_USE enum status sandbox_enter(const struct sandbox_paths *paths, struct error *err);

/* Logs what sandbox_enter will do on this kernel. */
void sandbox_log_support(void);

/* The two halves of sandbox_enter. */
int landlock_version(void); /* 0 if the kernel has no Landlock. */
MUST_USE enum status landlock_confine(const struct sandbox_paths *paths, struct error *err);
bool syscall_filter_is_supported(void);
MUST_USE enum status syscall_filter_install(struct error *err);
