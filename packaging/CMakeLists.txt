include(GNUInstallDirs)
set(root ${PROJECT_SOURCE_DIR})

install(TARGETS owld owlctl)
install(FILES ${root}/systemd/owld.service DESTINATION lib/systemd/system)
install(FILES ${root}/systemd/owld.sysusers DESTINATION lib/sysusers.d RENAME owld.conf)
install(FILES man/owld.1 man/owlctl.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(program owld owlctl)
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME ${program})
endforeach()
install(FILES ${root}/README.md ${root}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${root}/docs ${root}/conf TYPE DOC)

# Only the package writes to /etc, as dpkg keeps the operator's edits and `cmake --install` would not.
install(FILES ${root}/conf/owld.conf DESTINATION /etc/owld COMPONENT configuration EXCLUDE_FROM_ALL)

# The archive has its libraries in lib/owld. The older form of this path, DT_RPATH, also serves the
# libraries that those need.
function(owld_use_archive_libraries program)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/owld")
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endfunction()

owld_use_archive_libraries(owlctl)
add_custom_target(archive ${CMAKE_CURRENT_SOURCE_DIR}/archive ${PROJECT_BINARY_DIR}
                  owld-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR} VERBATIM)
add_dependencies(archive owld owlctl)

# primesieve is C++. A host may have no libstdc++, and one in lib/owld would shadow the newer one that
# a driver may need. So the archive has an owld of its own, which holds both and exports neither.
find_library(STATIC_PRIMESIEVE libprimesieve.a HINTS ${primesieve_LIBDIR})
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libstdc++.a
                OUTPUT_VARIABLE static_cxx OUTPUT_STRIP_TRAILING_WHITESPACE)
if(STATIC_PRIMESIEVE AND IS_ABSOLUTE "${static_cxx}" AND NOT OWLD_SANITIZE)
  add_executable(owld_for_archive ${root}/daemon/main.c no_unwinding.c)
  # These come before the shared primesieve, which is then not needed.
  target_link_libraries(owld_for_archive PRIVATE daemon gpu ${STATIC_PRIMESIEVE} ${static_cxx})
  target_link_options(owld_for_archive PRIVATE -static-libgcc LINKER:--as-needed,--exclude-libs,ALL)
  # Left as they are, unused parts of libstdc++ and the unwinder would ask for a later glibc.
  target_link_options(owld_for_archive PRIVATE LINKER:--gc-sections,--wrap=_dl_find_object)
  owld_use_archive_libraries(owld_for_archive)
  set_target_properties(owld_for_archive PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(archive owld_for_archive)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The owld project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Mersenne prime search on GPUs, for GIMPS")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "One daemon runs trial factoring, P-1, ECM, PRP and LL tests on every OpenCL\n\
device of a machine, and exchanges work and results with PrimeNet.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS opencl-icd)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
