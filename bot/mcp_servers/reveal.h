/* For text that a person approves. */
#pragma once

/* Writes each character that is invisible, or turns its neighbours round, as \uXXXX. JSON keeps its meaning. */
char *reveal_hidden(const char *text);
