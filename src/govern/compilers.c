#include "compilers.h"

#include <stdlib.h>

#include <buildwarden/model/json.h>
#include <buildwarden/model/program.h>
#include <buildwarden/sys/paths.h>

static const char *const family_keys[BW_FAMILY_NONE] = {
    [BW_FAMILY_DRIVER] = "drivers",
    [BW_FAMILY_LINKER] = "linkers",
    [BW_FAMILY_NEVER_RERUN] = "never-rerun",
};

static void append_name(char **list, const char *name)
{
    bw_autofree char *before = *list;
    *list = bw_format("%s%s%s", before, *before ? ":" : "", name);
}

int bw_compilers_load(struct bw_compilers *compilers, struct bw_error *error)
{
    bw_autofree char *folder = bw_part_path(BW_PART_DATA);
    bw_autofree char *path = bw_format("%s/compilers.json", folder);
    bw_autojson cJSON *json = NULL;
    int result = bw_json_read_file(path, &json, error);

    compilers->all = bw_copy("");
    for (size_t family = 0; family < BW_FAMILY_NONE; family++) {
        compilers->names[family] = bw_copy("");
        const cJSON *names = cJSON_GetObjectItemCaseSensitive(json, family_keys[family]), *name;
        cJSON_ArrayForEach (name, names) {
            if (cJSON_IsString(name)) {
                append_name(&compilers->names[family], name->valuestring);
                append_name(&compilers->all, name->valuestring);
            }
        }
    }
    return result;
}

enum bw_family bw_compilers_family(const struct bw_compilers *compilers, const char *program)
{
    enum bw_family family = BW_FAMILY_DRIVER;
    while (family < BW_FAMILY_NONE && !bw_program_is_among(program, compilers->names[family]))
        family++;
    return family;
}

void bw_compilers_clear(struct bw_compilers *compilers)
{
    for (size_t family = 0; family < BW_FAMILY_NONE; family++)
        free(compilers->names[family]);
    free(compilers->all);
}
