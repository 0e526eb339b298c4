if(APPLE)
  return()
endif()

safehouse_sources(sources program)
add_executable(exercise-files program/main.cc ${sources})
target_compile_options(exercise-files PRIVATE -Wall -Wextra)
target_link_libraries(exercise-files PRIVATE safehouse_base)

safehouse_tests()
add_dependencies(exerciser_tests exercise-files)
