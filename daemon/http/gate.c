/* Keeps web pages out. A browser names the page in Origin; and if the page's own name was pointed
 * at this machine to look like the same origin (DNS rebinding), that name shows in Host. */
#include "http/gate.h"

#include <string.h>
#include <strings.h>

#include "http/address.h"

/* Another port on this machine is another program, so its pages are foreign too. */
static bool is_own_origin(const char *origin, const char *host)
{
    static const char scheme[] = "http://";
    unsigned origin_port, host_port;
    return host && !strncasecmp(origin, scheme, strlen(scheme)) &&
           address_is_loopback(origin + strlen(scheme), &origin_port) &&
           address_is_loopback(host, &host_port) && origin_port == host_port;
}

enum status gate_admit(const struct gate_request *request, struct error *err)
{
    unsigned port;
    if (!request->unix_socket && request->host && !address_is_loopback(request->host, &port))
        return error_set(err, STATUS_FORBIDDEN,
                         "the Host \"%.100s\" is not this machine; address the daemon as "
                         "localhost, 127.0.0.1 or [::1]",
                         request->host);
    if (request->origin && !is_own_origin(request->origin, request->host))
        return error_set(err, STATUS_FORBIDDEN,
                         "the Origin \"%.100s\" is foreign, and other sites' pages may not use "
                         "this daemon; send the request from a program, without Origin",
                         request->origin);
    return STATUS_OK;
}
