/* What the guest and its callers agree on, beside docs/reference/protocols.md. */
#pragma once

/* In a command's `env`: folders to put before PATH. */
#define GUEST_PATH_FIRST "THIMBLE_PATH_FIRST"
/* In a command's `env`: {PATH: {NAME: {written, given}}}, as JSON. Where the .env at PATH now gives NAME another value
 * than `written`, that value replaces `given` in `env`. Any other value there, such as a CI step's own, stays. */
#define GUEST_ENV_FILES "THIMBLE_ENV_FILES"

enum {
    GUEST_PIECE_BYTES = 4 << 20,
    GUEST_DEFAULT_OUTPUT_LIMIT = 30000,
    GUEST_MAX_OUTPUT_LIMIT = 1 << 20,
    GUEST_MAX_SCRIPT_BYTES = 128000, /* the kernel takes no longer argument */
};

/* Where long output is kept whole. */
#define GUEST_OUTPUT_FOLDER "/tmp/thimble/output"
