/* Making background work yield the processor and the disk. There is no way back. */
#pragma once
#include <sys/types.h>

/* For a request's own thread, which ends with it. */
void priority_lower_thread(void);

/* Every thread of the process, and so whatever it starts from now on. */
void priority_lower_process(pid_t process);
