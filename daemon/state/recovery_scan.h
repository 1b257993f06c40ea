/* Reads the durable buffers at startup. It removes what a crash left half done, and renames and
 * logs what is damaged. Any other failure loses nothing and is returned. Each call blocks. */
#pragma once

#include "state/buffer_file.h"
#include "state/manifest.h"

/* Fill in the first member, and zero the rest. */
struct recovery_scan {
    const char *state_dir;
    uint64_t damaged; /* How many damaged files have been found. */

    /* The namespace that is being read. */
    const char *namespace;
    struct manifest manifest;

    /* The rest is private to the scan. */
    struct arena arena, names_arena;
    ARRAY(const char *) namespaces;
    bool listed;
    bool changed;    /* The manifest must be saved. */
    bool outdated;   /* It is of format 1. */
    bool unreliable; /* It is damaged or lists a missing file, so it may have lost a change. */
    int folder;
};

/* Finishes with one namespace and takes the next. Leaves `namespace` NULL after the last. */
MUST_USE enum status recovery_scan_next(struct recovery_scan *scan, struct error *err);

/* Call these for each of the manifest's buffers in turn. Both set *file to NULL if the file is
 * damaged. Otherwise the caller closes it. */
MUST_USE enum status recovery_scan_open(struct recovery_scan *scan, struct manifest_buffer *buffer,
                                        struct array_type *type, struct buffer_file **file,
                                        struct error *err);
MUST_USE enum status recovery_scan_read(struct recovery_scan *scan, struct manifest_buffer *buffer,
                                        struct buffer_file **file, void *bytes, size_t size,
                                        struct error *err);

void recovery_scan_free(struct recovery_scan *scan);
