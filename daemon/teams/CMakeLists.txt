set(otlp "${CMAKE_CURRENT_SOURCE_DIR}/otlp.proto")
add_custom_command(OUTPUT "${generated}/otlp.pb.cc" "${generated}/otlp.pb.h"
  COMMAND protobuf::protoc "--cpp_out=lite:${generated}" otlp.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS "${otlp}"
  VERBATIM)
add_library(safehouse_otlp STATIC "${generated}/otlp.pb.cc")
target_link_libraries(safehouse_otlp PRIVATE safehouse_options safehouse_proto)

safehouse_library(safehouse_team FOLDERS . LINK safehouse_team_set safehouse_otlp safehouse_daemon)
