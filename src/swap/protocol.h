/*
 * What the client and buildwarden-swap say to each other: one line each way.
 *
 *     lease BYTES
 *     granted BYTES     or     refused REASON
 *
 * The client ends the lease by closing its side. The helper closes its own once the swap is gone,
 * or once it knows that this will take a while.
 */
#pragma once

#include <buildwarden/sys/base.h>

#define BW_SWAP_SOCKET "/run/buildwarden-swap.sock"
#define BW_SWAP_GROUP "buildwarden"

#define BW_SWAP_SMALLEST_LEASE (16 * BW_MIB)
#define BW_SWAP_LARGEST_LEASE (1024 * BW_GIB)

#define BW_SWAP_LONGEST_REQUEST 64
#define BW_SWAP_LONGEST_ANSWER (sizeof(struct bw_error) + 16)

#define BW_SWAP_REQUEST "lease "
#define BW_SWAP_GRANTED "granted "
#define BW_SWAP_REFUSED "refused "

/* Both take a line with its newline, and fail with the reason to give for a refusal. */
int bw_swap_parse_request(const char *line, size_t size, uint64_t *bytes, struct bw_error *error);
int bw_swap_parse_answer(const char *line, size_t size, uint64_t *bytes, struct bw_error *error);
