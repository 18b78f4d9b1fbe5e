/* The folder of swapfiles: whether it is fit for them, and which are in it. Changes nothing. */
#pragma once

#include <buildwarden/sys/strings.h>

/* A swapfile's name is this, with a number in hexadecimal. No other file is ever touched. */
#define BW_SWAP_FILE_FORMAT "buildwarden-%016" PRIx64 ".swap"

/* That nobody but root can change or replace `path`, or as much of it as exists. */
int bw_swap_check_root_only(const char *path, struct bw_error *error);

/* The same, and that its filesystem can hold swap. The folder need not exist yet. */
int bw_swap_check_folder(const char *folder, struct bw_error *error);

/* The paths of the swapfiles, leased or left over. */
struct bw_strings bw_swap_files(const char *folder);
