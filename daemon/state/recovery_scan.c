/* Scans one namespace at a time. A file that the manifest does not list is left over from a crash
 * and is removed, unless the manifest is unreliable: it may then be all that remains of a
 * buffer. */
#include "state/recovery_scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/table.h"
#include "base/system/alloc.h"
#include "base/system/entropy.h"
#include "base/system/files.h"
#include "base/system/log.h"
#include "proto/text/name.h"
#include "state/namespace_dir.h"
#include "state/spare.h"

#define DAMAGED ".damaged"
#define PLACE "%s/" NAMESPACES_FOLDER "/%s"

static enum status explain(const struct recovery_scan *scan, const char *file, int cause,
                           struct error *err)
{
    if (cause == 0)
        return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE,
                     "cannot load durable buffers from " PLACE "/%s: %s; mend that, or move the "
                     "folder away to start without them",
                     scan->state_dir, scan->namespace ? scan->namespace : ".", file,
                     strerrordesc_np(cause));
}

/* Calls `visit` with each name in a folder, until one fails. */
static int walk(struct recovery_scan *scan, int parent, const char *path,
                int (*visit)(struct recovery_scan *scan, const char *name, void *context),
                void *context)
{
    struct dirent **entries = NULL;
    int count = scandirat(parent, path, &entries, NULL, NULL);
    int cause = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        cause = cause ? cause : visit(scan, entries[i]->d_name, context);
        free(entries[i]);
    }
    free((void *)entries);
    return cause;
}

static int note_namespace(struct recovery_scan *scan, const char *name, void *context)
{
    (void)context;
    struct error ignored;
    if (name_check("namespace", name, &ignored) == STATUS_OK)
        *ARRAY_PUSH(&scan->names_arena, &scan->namespaces) = arena_string(&scan->names_arena, name);
    return 0;
}

static int list_namespaces(struct recovery_scan *scan)
{
    const char *path = arena_printf(&scan->names_arena, "%s/" NAMESPACES_FOLDER, scan->state_dir);
    int cause = walk(scan, AT_FDCWD, path, note_namespace, NULL);
    scan->listed = true;
    return cause == ENOENT ? 0 : cause;
}

static int set_aside(struct recovery_scan *scan, const char *file, const char *what,
                     const char *name)
{
    char aside[NAME_MAX + 1];
    (void)snprintf(aside, sizeof aside, "%s" DAMAGED, file);
    if (renameat(scan->folder, file, scan->folder, aside) != 0)
        return errno;
    scan->damaged++;
    log_write(LOG_WARNING, "%s%s is set aside as " PLACE "/%s", what, name, scan->state_dir,
              scan->namespace, aside);
    return 0;
}

static int remove_if_stray(struct recovery_scan *scan, const char *name, void *listed)
{
    uint64_t number = strtoull(name, NULL, 16);
    bool stray = strcmp(name, namespace_dir_file_name(number).chars) == 0 &&
                 !table_find(listed, &number, sizeof number);
    if (stray && scan->unreliable)
        return set_aside(scan, name, "a buffer that the manifest does not list", "");
    if (stray || strcmp(name, NAMESPACE_MANIFEST FILES_DRAFT) == 0)
        (void)unlinkat(scan->folder, name, 0);
    return 0;
}

static int remove_strays(struct recovery_scan *scan)
{
    struct table listed = {0}; /* By number. */
    for (size_t i = 0; i < scan->manifest.buffers.count; i++) {
        uint64_t *number = &scan->manifest.buffers.items[i].file;
        if (!table_find(&listed, number, sizeof *number))
            table_insert(&listed, number, sizeof *number, number);
    }
    int cause = walk(scan, scan->folder, ".", remove_if_stray, &listed);
    table_free(&listed);
    return cause;
}

/* This saves a copy, so that the valid lines stay in force until the manifest is replaced. */
static int keep_damaged_manifest(struct recovery_scan *scan, const struct text *text)
{
    char aside[NAME_MAX + 1];
    (void)snprintf(aside, sizeof aside, NAMESPACE_MANIFEST ".%016" PRIx64 DAMAGED, entropy_u64());
    scan->damaged++;
    scan->changed = true;
    log_write(LOG_WARNING, "a damaged manifest is set aside as " PLACE "/%s; its sound lines count",
              scan->state_dir, scan->namespace, aside);
    return files_replace(scan->folder, aside, text->chars, text->length);
}

/* The last change may not have been flushed. Until it is, it must not be served, and the files that
 * it replaced must not go. */
static int flush_manifest(const struct recovery_scan *scan)
{
    int file = openat(scan->folder, NAMESPACE_MANIFEST, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno;
    int cause = fsync(file) == 0 ? files_flush_folder(scan->folder, ".") : errno;
    close(file);
    return cause;
}

static enum status load_manifest(struct recovery_scan *scan, struct error *err)
{
    struct text text = {0};
    struct manifest_header header;
    int cause = files_load(scan->folder, NAMESPACE_MANIFEST, &text);
    enum manifest_condition condition = manifest_parse(alloc_checked_text(&text), text.length,
                                                       &scan->arena, &scan->manifest, &header);
    scan->unreliable = condition != MANIFEST_WHOLE;
    scan->outdated = condition == MANIFEST_WHOLE && header.length == 0;
    if (cause == ENOENT || condition == MANIFEST_NEWER)
        cause = 0;
    else if (cause == EIO || (cause == 0 && condition == MANIFEST_DAMAGED))
        cause = keep_damaged_manifest(scan, &text);
    else if (cause == 0)
        cause = flush_manifest(scan);
    text_free(&text);
    if (condition == MANIFEST_NEWER)
        return error_set(err, STATUS_UNSUPPORTED,
                         PLACE
                         "/" NAMESPACE_MANIFEST " has records that this gpuserve does not know; "
                         "run the newer gpuserve that wrote it, or choose another --state-dir",
                         scan->state_dir, scan->namespace);
    return explain(scan, NAMESPACE_MANIFEST, cause, err);
}

static int save_manifest(void *context)
{
    struct recovery_scan *scan = context;
    struct manifest *manifest = &scan->manifest;
    size_t kept = 0;
    for (size_t i = 0; i < manifest->buffers.count; i++)
        if (manifest->buffers.items[i].file)
            manifest->buffers.items[kept++] = manifest->buffers.items[i];
    manifest->buffers.count = kept;
    int cause = files_flush_folder(scan->folder, ".");
    if (cause == 0)
        cause = namespace_dir_save(scan->state_dir, scan->folder, manifest, NULL);
    return cause ? cause : files_flush_folder(scan->folder, ".");
}

/* A manifest of format 1 can be read as it is, so a failure to migrate it is left to the
 * namespace's first change. */
static int finish_namespace(struct recovery_scan *scan)
{
    int cause = remove_strays(scan);
    if (cause != 0)
        return cause;
    if (scan->changed)
        return spare_spend(scan->state_dir, save_manifest, scan);
    if (scan->outdated && (cause = save_manifest(scan)) != 0)
        log_write(LOG_WARNING, "cannot migrate " PLACE " to format 2 yet: %s", scan->state_dir,
                  scan->namespace, strerrordesc_np(cause));
    return 0;
}

static void leave_namespace(struct recovery_scan *scan)
{
    if (scan->namespace && scan->folder >= 0)
        close(scan->folder);
    arena_free(&scan->arena);
    scan->namespace = NULL;
    scan->changed = false;
}

enum status recovery_scan_next(struct recovery_scan *scan, struct error *err)
{
    if (!scan->listed)
        TRY(explain(scan, "", list_namespaces(scan), err));
    if (scan->namespace)
        TRY(explain(scan, NAMESPACE_MANIFEST, finish_namespace(scan), err));
    if (scan->namespace)
        spare_restore(scan->state_dir);
    int cause = ENOTDIR; /* A plain file among the folders is skipped. */
    while (cause == ENOTDIR) {
        leave_namespace(scan);
        if (scan->namespaces.count == 0)
            return STATUS_OK;
        scan->namespace = scan->namespaces.items[--scan->namespaces.count];
        scan->folder = -1;
        cause = namespace_dir_open(scan->state_dir, scan->namespace, false, &scan->folder);
    }
    TRY(explain(scan, "", cause, err));
    return load_manifest(scan, err);
}

static enum status handle_read_result(struct recovery_scan *scan, struct manifest_buffer *buffer,
                                      int cause, struct error *err)
{
    struct phrase file = namespace_dir_file_name(buffer->file);
    if (cause != EBADMSG && cause != ENOENT)
        return explain(scan, file.chars, cause, err);
    buffer->file = 0;
    scan->changed = true;
    if (cause == EBADMSG)
        return explain(scan, file.chars,
                       set_aside(scan, file.chars, "the damaged buffer ", buffer->name), err);
    scan->damaged++;
    scan->unreliable = true;
    log_write(LOG_WARNING, "the buffer %s is lost: " PLACE "/%s is missing", buffer->name,
              scan->state_dir, scan->namespace, file.chars);
    return STATUS_OK;
}

enum status recovery_scan_open(struct recovery_scan *scan, struct manifest_buffer *buffer,
                               struct array_type *type, struct buffer_file **file,
                               struct error *err)
{
    *file = NULL;
    int cause = buffer_file_open(scan->folder, namespace_dir_file_name(buffer->file).chars,
                                 buffer->name, type, file);
    return handle_read_result(scan, buffer, cause, err);
}

enum status recovery_scan_read(struct recovery_scan *scan, struct manifest_buffer *buffer,
                               struct buffer_file **file, void *bytes, size_t size,
                               struct error *err)
{
    int cause = buffer_file_read(*file, bytes, size);
    if (cause != 0) {
        buffer_file_close(*file);
        *file = NULL;
    }
    return handle_read_result(scan, buffer, cause, err);
}

void recovery_scan_free(struct recovery_scan *scan)
{
    leave_namespace(scan);
    arena_free(&scan->names_arena);
}
