/* Deletes and lists the registry's items. */
#include "api/core/item_routes.h"

#include "api/core/query.h"
#include "api/core/reply.h"
#include "base/system/numeric.h"
#include "proto/json/writer.h"

/* A page ends early once it is this long, since a program's entry can be large. */
#define PAGE_MAX_BYTES MIB

enum status item_route_delete(struct request *request, const struct item_class *class,
                              struct registry_change **change, struct error *err)
{
    const struct item names = {
        .class = class, .namespace = request->namespace, .name = request->subject};
    if (!*change)
        *change = registry_remove(engine_registry(request->engine), &names);
    bool existed = false;
    TRY(registry_change_await(*change, &request->waiter, &existed, err));
    request->reply.status = HTTP_NO_CONTENT;
    return STATUS_OK;
}

enum status item_route_list(struct request *request, const struct item_class *class,
                            void (*write_entry)(struct text *out, const struct item *item),
                            struct error *err)
{
    uint64_t limit = 0;
    TRY(query_page_size(&request->url, &limit, err));
    const char *after = query_text(&request->url, "after");
    after = after ? after : "";

    struct text *out = &request->reply.body;
    json_write_object(out, NULL);
    json_write_array(out, class->plural);
    const struct registry *registry = engine_registry(request->engine);
    const struct item *item = NULL;
    while ((item = registry_after(registry, class->kind, request->namespace, after)) &&
           limit-- > 0 && out->length < PAGE_MAX_BYTES) {
        json_write_object(out, NULL);
        write_entry(out, item);
        json_write_object_end(out);
        after = item->name;
    }
    json_write_array_end(out);
    json_write_string(out, "next", item ? after : NULL);
    json_write_object_end(out);
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}
