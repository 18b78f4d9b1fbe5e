/* Where buildwarden's files are. The caller frees every path. */
#pragma once

#include <buildwarden/sys/strings.h>

enum bw_part {
    BW_PART_COMMAND,     /* buildwarden */
    BW_PART_DAEMON,      /* buildwardend */
    BW_PART_SWAP_HELPER, /* buildwarden-swap */
    BW_PART_GATE,        /* libbuildwarden-gate.so */
    BW_PART_DATA,        /* the folder that holds rules/ */
};

/* Relative to the running program, in an installed tree or a build tree. It may not exist. */
char *bw_part_path(enum bw_part part);

/* The folder of history.db and logs/. It is not created here. */
char *bw_state_folder(void);

/* Folders that may hold config.json and rules.d/, the weakest first. */
struct bw_strings bw_config_folders(void);

/*
 * This user's 0700 folder for sockets, created if need be. It is in /tmp where that can be had,
 * since XDG_RUNTIME_DIR differs between logins and goes with the last of them.
 */
int bw_meeting_folder(char **path, struct bw_error *error);

/* False where root would be reading a file or folder that another user owns. */
bool bw_path_is_trusted(const char *path);
