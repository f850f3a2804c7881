# What `cmake --install` and the Debian package hold. Helpers add themselves (cmake/targets.cmake).
add_subdirectory(manual)

install(TARGETS thimble DESTINATION bin)
install(FILES thimble.env host.env DESTINATION share/thimble)
install(FILES apparmor/thimble-launcher DESTINATION share/thimble/apparmor)
install(PROGRAMS apparmor/install.sh DESTINATION share/thimble/apparmor)
install(DIRECTORY nats DESTINATION share/thimble FILES_MATCHING PATTERN *.conf)
install(PROGRAMS nats/thimble-nats-user DESTINATION bin)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md DESTINATION share/doc/thimble)
install(DIRECTORY ../docs DESTINATION share/doc/thimble)

# thimble_unit(NAME): the unit NAME.in, with the shared confinement. It names the program's path, which
# `cmake --install --prefix` decides only then.
function(thimble_unit name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/systemd)
  install(CODE "
    set(unit \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name}\")
    message(STATUS \"Installing: \${unit}\")
    file(READ \"${source}/confinement.conf\" CONFINEMENT)
    configure_file(\"${source}/${name}.in\" \"\${unit}\" @ONLY NO_SOURCE_PERMISSIONS)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name}\")")
endfunction()
thimble_unit(thimble.service)
thimble_unit(thimble-host.service)

include(debian/package.cmake)
