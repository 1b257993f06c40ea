/* Tells systemd the daemon's state, by the protocol of sd_notify(3). */
#pragma once

/* Sends a state, such as "READY=1". Does nothing unless NOTIFY_SOCKET is set. */
void notify_manager(const char *state);
