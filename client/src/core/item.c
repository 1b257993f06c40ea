/* The requests that named kernels and programs have in common. */
#include "src/core/item.h"

#include "src/core/document.h"
#include "src/core/name_pages.h"
#include "src/core/path.h"

gpuserve_status item_list(gpuserve_client *client, const char *kind, item_visitor *visit,
                          void *context)
{
    struct name_pages pages = {client, .kind = kind};
    while (name_pages_next(&pages) && visit(context, pages.name, pages.json.chars))
        continue;
    return name_pages_end(&pages);
}

gpuserve_status item_get(gpuserve_client *client, const char *kind, const char *name,
                         const char *format, const char **reply)
{
    *reply = NULL;
    CLIENT_TRY(path_start(client, kind, name));
    path_add(client, "format", format);
    return document_lend(client, (struct http_request){.method = "GET"}, reply);
}

gpuserve_status item_free(gpuserve_client *client, const char *kind, const char *name)
{
    CLIENT_TRY(path_start(client, kind, name));
    return document_lend(client, (struct http_request){.method = "DELETE"}, NULL);
}
