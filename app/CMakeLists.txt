add_library(gputopo_app STATIC arguments.cpp check.cpp choosing.cpp cluster_flags.cpp
            command_line.cpp completion.cpp console.cpp man_page.cpp measured_flag.cpp
            measuring.cpp prediction_flags.cpp ranks.cpp report_flags.cpp result_file.cpp
            source.cpp)
target_include_directories(gputopo_app PUBLIC .)
target_link_libraries(gputopo_app PUBLIC gputopo_internal PRIVATE CLI11::CLI11)
# It runs once, and optimising CLI11 takes longer than the rest of the folder.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O1)

file(GLOB command_sources CONFIGURE_DEPENDS commands/*.cpp)
add_executable(gputopo_command main.cpp ${command_sources})
set_target_properties(gputopo_command PROPERTIES OUTPUT_NAME gputopo)
target_link_libraries(gputopo_command PRIVATE gputopo_app gputopo::report)
gputopo_unite_folders(gputopo_app)
gputopo_unite_folders(gputopo_command)
install(TARGETS gputopo_command COMPONENT command)
gputopo_add_manual(gputopo_command gputopo)
