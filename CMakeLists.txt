cmake_minimum_required(VERSION 3.25)
project(thimble VERSION 0.2.0 LANGUAGES C)

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

foreach(folder
    base base/http base/png base/confine base/browse
    declared git/repo git/forge
    screenshots
    workspace/proc workspace/protocol workspace/lanes workspace/sandbox workspace/gateway workspace/gateway/downloader
    workspace/guest workspace/remote workspace/host workspace/install workspace/cluster workspace/reports
    bot/store bot/config bot/conversation bot/policy bot/workspaces bot/mcp bot/repos bot/repos/spares bot/skills bot/mcp_servers
    bot/review/receipts bot/review/proofs bot/review/pulls
    bot/tools bot/tools/document bot/tools/web bot/agent bot/agent/model bot/triggers bot/triggers/alerts bot/triggers/schedules
    bot/triggers/mentions bot/triggers/pulls
    bot/chat/slack bot/chat/terminal bot/app
    admin admin/backup admin/backup/tar admin/markdown cli tests/bench)
  add_subdirectory(${folder})
endforeach()

if(NOT THIMBLE_SANITIZE)
  add_subdirectory(packaging)
endif()

# Unit tests exist only where the sanitizers watch them.
if(THIMBLE_SANITIZE)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/sanitizers)
endif()
