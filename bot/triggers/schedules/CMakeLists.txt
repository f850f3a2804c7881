thimble_library(schedules triggers)
