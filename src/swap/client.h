/* The lease client, with a seam where it reaches the helper, so that it runs under Check. */
#pragma once

#include <buildwarden/swap.h>

/* As bw_swap_connect(). */
typedef int bw_swap_connector(struct bw_error *error);

struct bw_swap *bw_swap_new_with(uv_loop_t *loop, uint64_t cap_bytes,
                                 struct bw_swap_listener *listener, bw_swap_connector *connector);
