/* Root's say over swap: where the files go, and how much disk they may take. */
#pragma once

#include <cjson/cJSON.h>
#include <limits.h>

#include <buildwarden/sys/base.h>

#define BW_SWAP_CONFIG "/etc/buildwarden/swap.json"

struct bw_swap_config {
    char folder[PATH_MAX];
    uint64_t cap_bytes;       /* over all leases of all users */
    uint64_t keep_free_bytes; /* of the folder's filesystem */
};

/* BW_SWAP_CONFIG, or the defaults where there is none. */
int bw_swap_config_load(struct bw_swap_config *config, struct bw_error *error);

int bw_swap_config_from_json(const cJSON *json, struct bw_swap_config *config,
                             struct bw_error *error);

/* Cuts `bytes` down to the whole MiB that the cap and the disk allow, or says which forbids it. */
int bw_swap_config_allow(const struct bw_swap_config *config, uint64_t leased_bytes,
                         uint64_t free_disk_bytes, uint64_t *bytes, struct bw_error *error);
