/* GitLab runs a line such as "/merge" in a description or a comment, with the rights of whoever saves it. */
#pragma once

/* The text with no line that GitLab could take for a quick action, whatever commands it has and however it reads the
 * Markdown around the line. It renders as before, and a second pass changes nothing. */
char *quick_actions_disarm(const char *text);
