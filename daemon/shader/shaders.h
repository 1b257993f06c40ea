/* SPIR-V for the built-in kernels, from the disk or else from the compiler. Any thread may ask, at
 * the same time as others, but each call blocks. */
#pragma once

#include "base/system/blob.h"
#include "proto/base/error.h"
#include "shader/digest.h"

struct shaders;

/* The cache goes in `cache_dir`, which is created. With NULL, every request compiles. */
MUST_USE enum status shaders_open(const char *cache_dir, struct shaders **out, struct error *err);
/* Accepts NULL. */
void shaders_close(struct shaders *shaders);

/* Before any build: names a file or folder that the compiler of users' kernels must not read, even
 * if it lies among a driver's files. Accepts a NULL path. */
void shaders_add_secret(struct shaders *shaders, const char *path);
/* Those paths, and then NULL. */
const char *const *shaders_secrets(const struct shaders *shaders);

/* `file` is under kernels/, and gets `prelude` from #include "prelude.glsl". */
MUST_USE enum status shaders_get(struct shaders *shaders, const char *file, const char *prelude,
                                 struct blob *spirv, bool *from_disk, struct error *err);

/* Keeps a finding about the kernels in their cache, until they or the compiler change. */
void shaders_remember(struct shaders *shaders, const char *subject, struct blob finding);
bool shaders_recall(struct shaders *shaders, const char *subject, struct blob *out);

/* The same under a key of the caller's making, which must cover all that the entry depends on. */
void shaders_store(struct shaders *shaders, const struct digest *key, struct blob entry);
bool shaders_load(struct shaders *shaders, const struct digest *key, struct blob *out);
