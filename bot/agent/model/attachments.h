/* What the model is told of an attached file that is not a picture. */
#pragma once
#include <glib.h>

/* Lines that give its encoding, as far as that is a fact, and its first lines with secrets masked. */
char *attachment_preview(int fd, GError **error);
