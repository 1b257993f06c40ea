/* Goes through every page of what is listed by name. */
#include "src/core/name_pages.h"

#include <stdio.h>
#include <string.h>

#include "proto/text/name.h"
#include "src/core/document.h"

struct name_cursor {
    const char *plural;
    name_visitor *visit;
    void *context;
    char after[NAME_MAX_LENGTH + 1]; /* Empty before the first page, and again after the last. */
};

static bool move_on(struct name_cursor *cursor, const json_t *page)
{
    struct error err;
    const char *next = json_string_value(json_object_get(page, "next"));
    /* A cursor that does not move on would keep us here for ever. */
    if (next && (name_check("next", next, &err) != STATUS_OK || strcmp(next, cursor->after) <= 0))
        return false;
    snprintf(cursor->after, sizeof cursor->after, "%s", next ? next : "");
    return true;
}

static gpuserve_status visit_entry(gpuserve_client *client, const struct name_cursor *cursor,
                                   const struct json_document *page, struct name_entry *entry)
{
    entry->name = json_string_value(json_object_get(entry->value, "name"));
    if (!entry->name)
        return client_fail_reply(client, "lists something that has no name");
    struct text json = {0};
    json_document_write(&json, page, entry->value);
    entry->json = json.chars;
    gpuserve_status status =
        json.failed ? client_fail_memory(client) : cursor->visit(client, cursor->context, entry);
    text_free(&json);
    return status;
}

static gpuserve_status visit_page(gpuserve_client *client, struct name_cursor *cursor,
                                  const struct json_document *page)
{
    const json_t *values = json_object_get(page->root, cursor->plural);
    if (!json_is_array(values) || !move_on(cursor, page->root))
        return client_fail_reply(client, "is not the next page of a list");
    for (size_t i = 0; i < json_array_size(values); i++) {
        struct name_entry entry = {.value = json_array_get(values, i)};
        CLIENT_TRY(visit_entry(client, cursor, page, &entry));
        if (entry.is_last) {
            cursor->after[0] = '\0';
            break;
        }
    }
    return GPUSERVE_OK;
}

gpuserve_status name_pages_visit(gpuserve_client *client, const char *plural, name_visitor *visit,
                                 void *context)
{
    struct name_cursor cursor = {.plural = plural, .visit = visit, .context = context};
    gpuserve_status status;
    do {
        char path[2 * NAME_MAX_LENGTH];
        snprintf(path, sizeof path, "/v1/%s%s%s", plural, *cursor.after ? "?after=" : "",
                 cursor.after);
        struct document page;
        CLIENT_TRY(
            document_fetch(client, (struct http_request){.method = "GET", .path = path}, &page));
        status = visit_page(client, &cursor, &page.json);
        document_free(&page);
    } while (status == GPUSERVE_OK && *cursor.after);
    return status;
}
