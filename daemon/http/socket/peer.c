/* TCP carries no credentials, so this finds the peer's own socket in the kernel's table. A socket
 * that has been closed has no inode, and is listed as root's whoever made it. */
#include "http/socket/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "http/socket/address.h"

/* An IPv4 address fills the first word of `host`. All is in network order. */
struct endpoint {
    uint32_t host[4];
    uint16_t port;
};

/* The two ends of a connection, from the peer's point of view. */
struct endpoints {
    sa_family_t family;
    struct endpoint local, remote;
};

static struct endpoint endpoint_of(const struct address *address)
{
    struct endpoint endpoint = {0};
    if (address->any.sa_family == AF_INET) {
        endpoint.host[0] = address->v4.sin_addr.s_addr;
        endpoint.port = address->v4.sin_port;
    } else {
        memcpy(endpoint.host, &address->v6.sin6_addr, sizeof endpoint.host);
        endpoint.port = address->v6.sin6_port;
    }
    return endpoint;
}

/* Returns whether the kernel answered. Sets *out only if the socket is still open. */
static bool ask_sock_diag(const struct endpoints *ends, uid_t *out)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } query = {
        .header = {.nlmsg_len = sizeof query,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = (uint8_t)ends->family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .id = {.idiag_sport = ends->local.port,
                        .idiag_dport = ends->remote.port,
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    memcpy(query.body.id.idiag_src, ends->local.host, sizeof ends->local.host);
    memcpy(query.body.id.idiag_dst, ends->remote.host, sizeof ends->remote.host);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};

    int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0)
        return false;
    /* An error is no answer: without the tcp_diag module, it is the same as for a closed socket. */
    bool answered = send(netlink, &query, sizeof query, 0) >= 0 &&
                    recv(netlink, &reply, sizeof reply, MSG_DONTWAIT) == (ssize_t)sizeof reply &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(netlink);
    if (answered && reply.body.idiag_inode != 0 && reply.body.idiag_state != TCP_LISTEN)
        *out = reply.body.idiag_uid;
    return answered;
}

/* Prints an endpoint as /proc/net/tcp or tcp6 does. The latter has IPv4 addresses in mapped
 * form. */
static struct phrase table_address(const struct endpoint *endpoint, sa_family_t family,
                                   sa_family_t table)
{
    const uint32_t mapped[4] = {0, 0, htonl(0xffff), endpoint->host[0]};
    const uint32_t *host = family == table ? endpoint->host : mapped;
    if (table == AF_INET)
        return phrase("%08X:%04X", host[0], ntohs(endpoint->port));
    return phrase("%08X%08X%08X%08X:%04X", host[0], host[1], host[2], host[3],
                  ntohs(endpoint->port));
}

static bool search_table(const struct endpoints *ends, sa_family_t table, uid_t *out)
{
    FILE *file = fopen(table == AF_INET ? "/proc/self/net/tcp" : "/proc/self/net/tcp6", "re");
    if (!file)
        return false;
    const struct phrase local = table_address(&ends->local, ends->family, table);
    const struct phrase remote = table_address(&ends->remote, ends->family, table);
    bool found = false;
    for (char line[256], from[48], to[48], uid[16], inode[24];
         !found && fgets(line, sizeof line, file);) {
        found = sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %15s %*s %23s", from, to, uid, inode) ==
                    4 &&
                !strcmp(from, local.chars) && !strcmp(to, remote.chars) && strcmp(inode, "0") != 0;
        if (found)
            *out = (uid_t)strtoul(uid, NULL, 10);
    }
    (void)fclose(file);
    return found;
}

uid_t peer_uid(int fd)
{
    struct address ours = {.size = sizeof ours.v6}, theirs = {.size = sizeof theirs.v6};
    if (getsockname(fd, &ours.any, &ours.size) != 0 ||
        getpeername(fd, &theirs.any, &theirs.size) != 0)
        return PEER_UNKNOWN;
    const struct endpoints ends = {theirs.any.sa_family, endpoint_of(&theirs), endpoint_of(&ours)};

    /* The tables in /proc take linear time, but sandboxes such as gVisor have no sock_diag. */
    uid_t uid = PEER_UNKNOWN;
    if (!ask_sock_diag(&ends, &uid) && !search_table(&ends, ends.family, &uid) &&
        ends.family == AF_INET)
        search_table(&ends, AF_INET6, &uid);
    return uid;
}
