set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Thimble <thimble@example.org>" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "coding agent that a team talks to in Slack")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Thimble gives each Slack thread an isolated workspace on this machine, where
it checks out a repository, edits, tests, takes screenshots, pushes a branch
and opens a pull request. It needs no cloud account, container engine or
public address.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_STRIP_FILES ON)
# So that the units see the prefix that they will have, not the staging folder.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap (>= 0.8), ca-certificates, git, passwd, poppler-data, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, python3-pandas, python3-matplotlib, python3-openpyxl, python3-xlsxwriter, python3-xlrd, poppler-utils, ffmpeg")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "apparmor, bash-completion")

set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${script})
endforeach()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish.cmake)
include(CPack)
