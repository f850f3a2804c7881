/* Signatures on commits in OpenSSH's format (PROTOCOL.sshsig), with Ed25519. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* A private key is 32 random bytes, here in hexadecimal. */
enum { SSH_KEY_BYTES = 32 };

/* "ssh-ed25519 AAAA…" */
char *ssh_public_key(const char *private_key, GError **error);

/* The armoured signature, with no last line break. */
char *ssh_sign_commit(const char *private_key, GBytes *commit, GError **error);

/* Whether the bytes are an unsigned commit whose only committer has this address. */
bool commit_has_committer(GBytes *commit, const char *email);
