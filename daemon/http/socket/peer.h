/* Which account of this machine is at the other end of a loopback TCP connection. */
#pragma once

#include <sys/types.h>

#define PEER_UNKNOWN ((uid_t)-1)

/* PEER_UNKNOWN if that cannot be told, as when the peer has already closed its socket. */
uid_t peer_uid(int fd);
