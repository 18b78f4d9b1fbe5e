/* Credentials, recognised by their name or their shape, and kept out of all that is stored. */
#pragma once

#include <buildwarden/model/command.h>

#define BW_REDACTED "[redacted]"

/* Once made it is only read, so threads may share it. */
struct bw_secrets;

/* Learns the credentials in the command's arguments and environment. */
struct bw_secrets *bw_secrets_new(const struct bw_command *command);
void bw_secrets_free(struct bw_secrets *secrets);

/* The command's arguments, as they may be stored. */
const struct bw_strings *bw_secrets_safe_argv(const struct bw_secrets *secrets);

/* A copy without the learnt credentials, or anything that looks like one. Null stays null. */
char *bw_secrets_redact(const struct bw_secrets *secrets, const char *text);

/* Whether a variable or option of this name, with this value, holds a credential. */
bool bw_is_secret_setting(const char *name, const char *value);

/*
 * Overwrites the learnt credentials with asterisks, so that offsets stay true. Returns how many of
 * the last bytes could be the start of another, and should be shown again with what follows.
 */
size_t bw_secrets_mask(const struct bw_secrets *secrets, char *bytes, size_t size);
