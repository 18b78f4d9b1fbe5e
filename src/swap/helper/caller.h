/* The connection on standard input: the only thing that the helper does not trust. */
#pragma once

#include <buildwarden/sys/base.h>

/* Succeeds for root and for members of the group, going by what the kernel says of the peer. */
int caller_authorise(struct bw_error *error);

/* `bytes` is 0 if the caller closed without asking. */
int caller_read_request(uint64_t *bytes, struct bw_error *error);

void caller_grant(uint64_t bytes);
void caller_refuse(const char *reason);

/* Returns when the caller closes, or on a signal that main() has blocked for the purpose. */
void caller_wait_for_end(void);

/* Tells the caller that there is nothing to wait for. */
void caller_dismiss(void);
