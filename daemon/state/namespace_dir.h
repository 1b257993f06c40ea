/* A namespace's folder, with its manifest and its buffers' files. For state/'s own use. Each call
 * blocks, and those that return an int give 0 or else an errno. */
#pragma once

#include "state/manifest.h"

#define NAMESPACES_FOLDER "buffers"
#define NAMESPACE_MANIFEST "manifest"
#define NAMESPACE_FILE_SUFFIX ".safetensors"

struct namespace_dir_file_name {
    char chars[16 + sizeof NAMESPACE_FILE_SUFFIX];
};
struct namespace_dir_file_name namespace_dir_file_name(uint64_t number);

/* Both open a folder, first making it if it is missing and `make` is set: the one that holds the
 * namespaces' folders, and one of those. */
MUST_USE int namespace_dir_open_parent(const char *state_dir, bool make, int *out);
MUST_USE int namespace_dir_open(const char *state_dir, const char *namespace, bool make, int *out);

/* Replaces the manifest with one of format 2 that has a record for each buffer and receipt, and
 * padding for the buffers' removal. The folder is yet to be flushed. Sets *header unless that is
 * NULL. */
MUST_USE int namespace_dir_save(const char *state_dir, int folder, const struct manifest *manifest,
                                struct manifest_header *header);

/* Appends the padding that takes a manifest's file from one size to at least another. */
void namespace_dir_pad(struct text *out, uint64_t size, uint64_t least_size);

/* Describes an errno, where EBADMSG is a damaged manifest. */
const char *namespace_dir_strerror(int cause);

/* Removes the folder of a manifest that lists nothing, unless it holds files that were set aside.
 */
void namespace_dir_remove(int folder, const char *namespace);
