/* Finds the Unix user at the other end of a loopback TCP connection. */
#pragma once

#include <sys/types.h>

#define PEER_UNKNOWN ((uid_t)-1)

/* Returns PEER_UNKNOWN if that cannot be found, as when the peer has closed its socket. */
uid_t peer_uid(int fd);
