# In the top folder, where the helper programs are found.
thimble_program(bench-round-trip round_trip.c ${PROJECT_BINARY_DIR} cluster)
set_target_properties(bench-round-trip PROPERTIES EXCLUDE_FROM_ALL ON)
thimble_program(bench-mcp-call mcp_call.c ${PROJECT_BINARY_DIR} mcp)
set_target_properties(bench-mcp-call PROPERTIES EXCLUDE_FROM_ALL ON)
