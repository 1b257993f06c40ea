/* Provides SPIR-V for the built-in kernels, from the disk cache or else from the compiler. Several
 * threads may ask at once, and each call blocks. */
#pragma once

#include "base/system/blob.h"
#include "proto/base/error.h"
#include "shader/digest.h"

struct shaders;

/* The cache goes in `cache_dir`, which is created. With NULL, every request compiles. */
MUST_USE enum status shaders_open(const char *cache_dir, struct shaders **out, struct error *err);
/* Accepts NULL. */
void shaders_close(struct shaders *shaders);

/* Names a file or folder that the compiler of users' kernels must not read, even if it lies among a
 * driver's files. Call it before any build. Accepts a NULL path. */
void shaders_add_secret(struct shaders *shaders, const char *path);
/* Returns those paths, in a list that ends with NULL. */
const char *const *shaders_secrets(const struct shaders *shaders);

/* `file` is under kernels/, and gets `prelude` from #include "prelude.glsl". */
MUST_USE enum status shaders_get(struct shaders *shaders, const char *file, const char *prelude,
                                 struct blob *spirv, bool *from_disk, struct error *err);

/* Returns a key that changes with the two texts, the kernels and the compiler. With no file, it
 * suits a result such as the self-test's. */
struct digest shaders_key(const struct shaders *shaders, const char *file, const char *prelude);

/* These use the disk cache. The key must cover all that the entry depends on. */
void shaders_store(struct shaders *shaders, const struct digest *key, struct blob entry);
bool shaders_load(struct shaders *shaders, const struct digest *key, struct blob *out);
