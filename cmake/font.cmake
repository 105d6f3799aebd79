# Writes a source file that holds the font of figures, so that a node needs none of its own.
function(gputopo_embed_font output)
  find_file(GPUTOPO_FONT DejaVuSans.ttf
            PATHS ${CMAKE_PREFIX_PATH} ENV CONDA_PREFIX /usr/share /usr/local/share
            PATH_SUFFIXES fonts fonts/truetype/dejavu fonts/dejavu-sans-fonts fonts/dejavu
                          fonts/truetype fonts/TTF
            DOC "DejaVuSans.ttf, which figures are set in")
  if(NOT EXISTS "${GPUTOPO_FONT}")
    message(FATAL_ERROR "Figures need DejaVuSans.ttf. Install fonts-dejavu-core, or set GPUTOPO_FONT.")
  endif()
  configure_file("${PROJECT_SOURCE_DIR}/cmake/font_data.cpp.in" "${output}" @ONLY)
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${GPUTOPO_FONT}")
endfunction()
