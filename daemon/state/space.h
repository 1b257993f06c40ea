/* A namespace's folder, with its manifest and its buffers' files. For state/'s own use. Each call
 * blocks, and those that return an int give 0 or else an errno. */
#pragma once

#include "state/manifest.h"

#define SPACES_FOLDER "buffers"
#define SPACE_MANIFEST "manifest"
#define SPACE_FILE_SUFFIX ".safetensors"

struct space_file_name {
    char chars[16 + sizeof SPACE_FILE_SUFFIX];
};
struct space_file_name space_file_name(uint64_t number);

/* Opens the folder, first making it if it is missing and `make` is set. */
MUST_USE int space_open(const char *state_dir, const char *namespace, bool make, int *out);

/* Replaces the manifest; the folder is yet to be flushed. If it is `urgent`, a full disk is no bar:
 * a spare file is given up to make room. */
MUST_USE int space_save(int folder, const struct manifest *manifest, bool urgent);
/* Makes that spare file, unless it is there. */
MUST_USE int space_keep_spare(int folder);

/* Removes the folder of a manifest that lists nothing, unless it holds files that were set aside.
 */
void space_remove(int folder, const char *namespace);
