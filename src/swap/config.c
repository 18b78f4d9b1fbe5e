#include "config.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <buildwarden/model/json.h>
#include <buildwarden/sys/text.h>
#include <buildwarden/sys/units.h>

#include "folder.h"
#include "protocol.h"

#define CONFIG_VERSION 1

static const struct bw_swap_config defaults = {
    .folder = "/var/lib/buildwarden",
    .cap_bytes = 16 * BW_GIB,
    .keep_free_bytes = BW_GIB,
};

static int refuse(const cJSON *member, const char *complaint, struct bw_error *error)
{
    return bw_fail(error, -EINVAL, BW_SWAP_CONFIG ": \"%s\" %s", member->string, complaint);
}

static int read_size(const cJSON *member, uint64_t *bytes, struct bw_error *error)
{
    if (!cJSON_IsString(member) || bw_parse_size(member->valuestring, 0, bytes) < 0)
        return refuse(member, "must be a size in quotes, such as \"8G\"", error);
    return 0;
}

static int read_folder(const cJSON *member, struct bw_swap_config *config, struct bw_error *error)
{
    if (!cJSON_IsString(member) || member->valuestring[0] != '/' ||
        strlen(member->valuestring) >= sizeof config->folder)
        return refuse(member, "must be an absolute path", error);
    snprintf(config->folder, sizeof config->folder, "%s", member->valuestring);
    return 0;
}

static int read_member(const cJSON *member, struct bw_swap_config *config, struct bw_error *error)
{
    if (bw_same(member->string, "folder"))
        return read_folder(member, config, error);
    if (bw_same(member->string, "cap"))
        return read_size(member, &config->cap_bytes, error);
    if (bw_same(member->string, "keep_free"))
        return read_size(member, &config->keep_free_bytes, error);
    if (!bw_same(member->string, "schema_version"))
        return refuse(member, "is not a setting; there are folder, cap and keep_free", error);
    if (!cJSON_IsNumber(member) || member->valueint != CONFIG_VERSION)
        return refuse(member, "must be the number 1 for this buildwarden", error);
    return 0;
}

int bw_swap_config_from_json(const cJSON *json, struct bw_swap_config *config,
                             struct bw_error *error)
{
    if (!json || !cJSON_IsObject(json))
        return bw_fail(error, -EINVAL, BW_SWAP_CONFIG " must hold one JSON object");
    *config = defaults;
    for (const cJSON *member = json->child; member; member = member->next) {
        if (cJSON_GetObjectItemCaseSensitive(json, member->string) != member)
            return refuse(member, "is given twice", error);
        int result = read_member(member, config, error);
        if (result < 0)
            return result;
    }
    return 0;
}

int bw_swap_config_load(struct bw_swap_config *config, struct bw_error *error)
{
    if (access(BW_SWAP_CONFIG, F_OK) < 0 && errno == ENOENT) {
        *config = defaults;
        return 0;
    }
    bw_autojson cJSON *json = NULL;
    int result = bw_swap_check_root_only(BW_SWAP_CONFIG, error);
    if (result == 0)
        result = bw_json_read_file(BW_SWAP_CONFIG, &json, error);
    return result < 0 ? result : bw_swap_config_from_json(json, config, error);
}

int bw_swap_config_allow(const struct bw_swap_config *config, uint64_t leased_bytes,
                         uint64_t free_disk_bytes, uint64_t *bytes, struct bw_error *error)
{
    uint64_t under_cap = bw_less(config->cap_bytes, leased_bytes);
    uint64_t on_disk = bw_less(free_disk_bytes, config->keep_free_bytes);
    if (under_cap < BW_SWAP_SMALLEST_LEASE)
        return bw_fail(error, -EDQUOT, "%s is leased already, and the cap is %s (\"cap\" in %s)",
                       bw_size_label(leased_bytes).text, bw_size_label(config->cap_bytes).text,
                       BW_SWAP_CONFIG);
    if (on_disk < BW_SWAP_SMALLEST_LEASE)
        return bw_fail(error, -ENOSPC,
                       "the disk of %s has %s free, and %s must stay so (\"keep_free\" in %s)",
                       config->folder, bw_size_label(free_disk_bytes).text,
                       bw_size_label(config->keep_free_bytes).text, BW_SWAP_CONFIG);
    uint64_t allowed = BW_MIN(under_cap, on_disk);
    *bytes = BW_MIN(*bytes, allowed) / BW_MIB * BW_MIB;
    return 0;
}
