/* Other programs' JSON may escape NULs and halves of surrogate pairs, which jansson refuses. */
#pragma once

/* Makes each such escape in the JSON text stand for U+FFFD, in place. */
void json_mend_escapes(char *text);
