/* Where a daemon is, read from the URL that a user gave. */
#include "src/core/endpoint.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#define UNIX_PREFIX "unix:"
#define URL_FORMS "write http://HOST:PORT, https://HOST:PORT or unix:PATH"

static enum status no_memory(struct error *err)
{
    return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for a URL");
}

/* An unspecified address (0.0.0.0, ::) counts, since connecting to it reaches loopback. */
static bool ipv4_is_local(const unsigned char bytes[4])
{
    return bytes[0] == IN_LOOPBACKNET || (bytes[0] | bytes[1] | bytes[2] | bytes[3]) == 0;
}

static bool ipv6_is_local(const char *bracketed)
{
    char text[INET6_ADDRSTRLEN];
    struct in6_addr address;
    snprintf(text, sizeof text, "%.*s", (int)strlen(bracketed) - 2, bracketed + 1);
    if (inet_pton(AF_INET6, text, &address) != 1)
        return false;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return ipv4_is_local(&address.s6_addr[12]);
    return IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address);
}

static bool host_is_local(const char *host)
{
    unsigned char ipv4[4];
    if (host[0] == '[')
        return ipv6_is_local(host);
    if (inet_pton(AF_INET, host, ipv4) == 1)
        return ipv4_is_local(ipv4);
    const char *dot = strrchr(host, '.');
    return curl_strequal(dot ? dot + 1 : host, "localhost");
}

static enum status parse_unix(struct endpoint *out, struct error *err)
{
    out->socket_path = out->name + strlen(UNIX_PREFIX);
    out->local = true;
    size_t length = strlen(out->socket_path);
    size_t limit = sizeof(struct sockaddr_un){0}.sun_path - 1;
    if (length == 0 || length > limit)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the socket's path has %zu bytes, and must have 1 to %zu: %s", length,
                         limit, out->name);
    out->base_url = strdup("http://localhost");
    return out->base_url ? STATUS_OK : no_memory(err);
}

static enum status make_base_url(struct endpoint *out, struct error *err)
{
    const char *scheme = strstr(out->name, "://") ? "" : "http://";
    size_t length = strlen(out->name);
    if (length > 0 && out->name[length - 1] == '/')
        length--;
    char *url;
    if (asprintf(&url, "%s%.*s", scheme, (int)length, out->name) < 0)
        return no_memory(err);
    out->base_url = url;
    return STATUS_OK;
}

static enum status parse_tcp(struct endpoint *out, struct error *err)
{
    if (strchr(out->name, '@')) /* The message leaves the password out. */
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the URL holds a user name or password; give a token instead");
    TRY(make_base_url(out, err));
    out->tls = curl_strnequal(out->base_url, "https://", strlen("https://"));
    if (!(out->tls || curl_strnequal(out->base_url, "http://", strlen("http://"))) ||
        out->name[0] == '/' || strpbrk(out->name, "?#"))
        return error_set(err, STATUS_INVALID_ARGUMENT, "'%s' is not a daemon's URL; " URL_FORMS,
                         out->name);

    CURLU *url = curl_url();
    if (!url)
        return no_memory(err);
    char *host = NULL;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, out->base_url, 0);
    if (code == CURLUE_OK)
        code = curl_url_get(url, CURLUPART_HOST, &host, 0);
    out->local = host && host_is_local(host);
    curl_free(host);
    curl_url_cleanup(url);
    if (code != CURLUE_OK)
        return error_set(err, STATUS_INVALID_ARGUMENT, "'%s' is not a URL (%s); " URL_FORMS,
                         out->name, curl_url_strerror(code));
    return STATUS_OK;
}

enum status endpoint_parse(const char *url, struct endpoint *out, struct error *err)
{
    out->name = strdup(url);
    if (!out->name)
        return no_memory(err);
    bool is_unix = strncmp(url, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0;
    return is_unix ? parse_unix(out, err) : parse_tcp(out, err);
}

void endpoint_free(struct endpoint *endpoint)
{
    free(endpoint->name);
    free(endpoint->base_url);
}
