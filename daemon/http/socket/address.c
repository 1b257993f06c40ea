/* Parses addresses with inet_pton. DNS is asked only for the listeners of a daemon with tokens. */
#include "http/socket/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEFAULT_HTTP_PORT = 80, NO_PORT = -1 };

static const char unix_scheme[] = "unix:";

struct authority {
    char host[256]; /* An IPv6 address keeps its brackets. */
    long port;
};

static bool split_authority(const char *text, struct authority *out)
{
    size_t length = text[0] == '[' ? strcspn(text, "]") + 1 : strcspn(text, ":");
    if (length >= sizeof out->host || length > strlen(text))
        return false;
    memcpy(out->host, text, length);
    out->host[length] = '\0';

    const char *rest = text + length;
    out->port = NO_PORT;
    if (!*rest)
        return true;
    if (*rest++ != ':' || !*rest || rest[strspn(rest, "0123456789")])
        return false;
    out->port = strtol(rest, NULL, 10);
    return out->port <= UINT16_MAX;
}

static bool read_numeric(const struct authority *authority, struct address *out)
{
    const char *host = strcasecmp(authority->host, "localhost") ? authority->host : "127.0.0.1";
    in_port_t port = htons((uint16_t)authority->port);
    if (host[0] == '[') {
        char bare[sizeof authority->host];
        snprintf(bare, sizeof bare, "%.*s", (int)strlen(host) - 2, host + 1);
        *out = (struct address){.v6 = {.sin6_family = AF_INET6, .sin6_port = port},
                                .size = sizeof out->v6};
        return inet_pton(AF_INET6, bare, &out->v6.sin6_addr) == 1;
    }
    *out =
        (struct address){.v4 = {.sin_family = AF_INET, .sin_port = port}, .size = sizeof out->v4};
    return inet_pton(AF_INET, host, &out->v4.sin_addr) == 1;
}

bool address_is_exposed(const struct address *address)
{
    if (address->any.sa_family == AF_INET6)
        return !IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return address->any.sa_family == AF_INET &&
           ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
}

static bool resolve_loopback(const struct authority *authority, struct address *out)
{
    return read_numeric(authority, out) && !address_is_exposed(out);
}

static enum status resolve_any(const struct authority *authority, struct address *out,
                               struct error *err)
{
    if (read_numeric(authority, out))
        return STATUS_OK;
    char port[8];
    snprintf(port, sizeof port, "%u", (uint16_t)authority->port);
    struct addrinfo *found = NULL;
    int result = *authority->host
                     ? getaddrinfo(authority->host, port,
                                   &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found)
                     : EAI_NONAME;
    if (result != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "cannot listen on the host \"%s\": %s; give one of this machine's "
                         "addresses, or 0.0.0.0:%s for all of them",
                         authority->host, gai_strerror(result), port);
    *out = (struct address){.size = found->ai_addrlen};
    memcpy(&out->local, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return STATUS_OK;
}

static enum status parse_unix(const char *path, struct address *out, struct error *err)
{
    *out = (struct address){.local = {.sun_family = AF_UNIX}, .size = sizeof out->local};
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof out->local.sun_path)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a Unix socket's path must be 1 to %zu bytes long, and \"%s\" has %zu",
                         sizeof out->local.sun_path - 1, path, length);
    memcpy(out->local.sun_path, path, length + 1);
    return STATUS_OK;
}

enum status address_parse(const char *text, bool authenticated, struct address *out,
                          struct error *err)
{
    if (!strncmp(text, unix_scheme, strlen(unix_scheme)))
        return parse_unix(text + strlen(unix_scheme), out, err);

    struct authority authority;
    if (!split_authority(text, &authority) || authority.port == NO_PORT)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "cannot listen on \"%s\": write HOST:PORT with a port up to 65535, as in "
                         "127.0.0.1:7460 or [::1]:7460, or unix:PATH",
                         text);
    if (authenticated)
        return resolve_any(&authority, out, err);
    if (!resolve_loopback(&authority, out))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "will not listen on \"%s\", which is not a loopback address, with no "
                         "tokens; give --token-file, or use 127.0.0.1:%ld, [::1]:%ld or unix:PATH",
                         text, authority.port, authority.port);
    return STATUS_OK;
}

bool address_is_loopback(const char *authority, unsigned *port)
{
    struct authority parts;
    struct address address;
    if (!split_authority(authority, &parts) || !resolve_loopback(&parts, &address))
        return false;
    *port = parts.port == NO_PORT ? DEFAULT_HTTP_PORT : (unsigned)parts.port;
    return true;
}

struct phrase address_host(const struct sockaddr *address)
{
    struct phrase text = {"unix"};
    if (address->sa_family != AF_UNIX)
        getnameinfo(address,
                    address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                                   : sizeof(struct sockaddr_in),
                    text.chars, sizeof text.chars, NULL, 0, NI_NUMERICHOST);
    return text;
}

struct phrase address_text(const struct address *address)
{
    struct phrase host = address_host(&address->any);
    if (address->any.sa_family == AF_UNIX)
        return phrase("%s%s", unix_scheme, address->local.sun_path);
    if (address->any.sa_family == AF_INET6)
        return phrase("[%s]:%u", host.chars, ntohs(address->v6.sin6_port));
    return phrase("%s:%u", host.chars, ntohs(address->v4.sin_port));
}
