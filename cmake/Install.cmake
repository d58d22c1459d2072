# `cmake --install` and `cpack`: the program, the Python tools, the cases with their data, and the manual.
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR}/lantern)

# The installed program keeps finding libraries that came from modules or an environment.
set_target_properties(lantern PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS lantern)
install(DIRECTORY configs data docs DESTINATION ${share})
install(DIRECTORY scripts/lantern_tools DESTINATION ${share}/scripts PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/tool.sh scripts/job.slurm DESTINATION ${share}/scripts)
install(FILES scripts/environment.sh DESTINATION ${share}/scripts)
install(FILES README.md environment.yml DESTINATION ${share})

# Relative links, so that the archive works wherever it is unpacked.
file(RELATIVE_PATH launcher ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/lantern/scripts/tool.sh)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/links)
foreach(tool plot sweep scaling benchmark cfd)
  file(CREATE_LINK ${launcher} ${CMAKE_BINARY_DIR}/links/lantern-${tool} SYMBOLIC)
  install(FILES ${CMAKE_BINARY_DIR}/links/lantern-${tool} TYPE BIN)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME lantern-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
