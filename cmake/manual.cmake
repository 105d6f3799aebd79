# Has a command write its own man page and completions, and installs them as the component `manual`.
function(gputopo_add_manual target program)
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    return()
  endif()
  set(folder "${PROJECT_BINARY_DIR}/manual")
  set(page "${folder}/${program}.1")
  add_custom_command(
    OUTPUT "${page}" "${folder}/${program}" "${folder}/_${program}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND ${target} help --man > "${page}"
    COMMAND ${target} completion bash > "${folder}/${program}"
    COMMAND ${target} completion zsh > "${folder}/_${program}"
    DEPENDS ${target} VERBATIM)
  add_custom_target(${target}_manual ALL DEPENDS "${page}")
  install(FILES "${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT manual)
  install(FILES "${folder}/${program}" COMPONENT manual
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
  install(FILES "${folder}/_${program}" COMPONENT manual
          DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
endfunction()
