# Run by CPack on the staged files: adds what Debian's policy asks of a package and `cmake --install` leaves out.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright ${share}/doc/thimble/copyright COPYONLY NO_SOURCE_PERMISSIONS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/thimble
               COPYONLY NO_SOURCE_PERMISSIONS)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${share}/doc/thimble/changelog
     "thimble (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
     "  * Built from the source, whose commits are its history.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
execute_process(COMMAND gzip -9n ${share}/doc/thimble/changelog ${share}/man/man1/thimble.1 COMMAND_ERROR_IS_FATAL ANY)
# Debian's zsh looks here, and in site-functions only under /usr/local.
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
