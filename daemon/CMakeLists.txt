find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
pkg_check_modules(daemon_grpc REQUIRED IMPORTED_TARGET grpc++)
find_library(GRPC_REFLECTION_LIBRARY grpc++_reflection HINTS ${daemon_grpc_LIBRARY_DIRS} REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin HINTS "${daemon_grpc_PREFIX}/bin" REQUIRED)

set(generated "${PROJECT_BINARY_DIR}/generated")

file(GLOB migrations CONFIGURE_DEPENDS store/migrations/*.sql)
safehouse_embed(EmbeddedMigrations "${CMAKE_CURRENT_SOURCE_DIR}" ${migrations})

set(health "${CMAKE_CURRENT_SOURCE_DIR}/server/grpc/health/v1/health.proto")
set(health_code "${generated}/grpc/health/v1/health.pb")
add_custom_command(OUTPUT "${health_code}.cc" "${health_code}.h"
  COMMAND protobuf::protoc "--cpp_out=lite:${generated}" grpc/health/v1/health.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/server"
  DEPENDS "${health}"
  VERBATIM)

file(GLOB protos CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/proto/safehouse/v1/*.proto")
set(descriptors "${CMAKE_CURRENT_BINARY_DIR}/descriptors.pb")
add_custom_command(OUTPUT "${descriptors}"
  COMMAND protobuf::protoc "--descriptor_set_out=${descriptors}" "-I${PROJECT_SOURCE_DIR}/proto"
          "-I${CMAKE_CURRENT_SOURCE_DIR}/server" ${protos} "${health}"
  DEPENDS ${protos} "${health}"
  VERBATIM)
safehouse_embed(EmbeddedDescriptorSets "${CMAKE_CURRENT_BINARY_DIR}" "${descriptors}")

# gRPC's stubs, for the files that define a service.
set(services audit compile daemon policies requests sessions teams)
list(TRANSFORM services PREPEND safehouse/v1/)
list(APPEND services grpc/health/v1/health)
list(TRANSFORM services APPEND .proto OUTPUT_VARIABLE service_protos)
list(TRANSFORM services REPLACE ".+" "${generated}/\\0.grpc.pb.cc" OUTPUT_VARIABLE stubs)
list(TRANSFORM stubs REPLACE "cc$" h OUTPUT_VARIABLE stub_headers)
add_custom_command(OUTPUT ${stubs} ${stub_headers}
  COMMAND protobuf::protoc "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}" "--grpc_out=${generated}"
          "-I${PROJECT_SOURCE_DIR}/proto" "-I${CMAKE_CURRENT_SOURCE_DIR}/server" ${service_protos}
  DEPENDS ${protos} "${health}"
  VERBATIM)

add_library(safehouse_daemon_data STATIC
  EmbeddedMigrations.cc EmbeddedDescriptorSets.cc "${health_code}.cc" ${stubs})
target_link_libraries(safehouse_daemon_data PUBLIC safehouse_options safehouse_proto PkgConfig::daemon_grpc)

safehouse_library(safehouse_daemon FOLDERS store audit requests server
  LINK safehouse_audit safehouse_history safehouse_daemon_data SQLite::SQLite3 PkgConfig::sodium Threads::Threads)
target_include_directories(safehouse_daemon SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
target_link_libraries(safehouse_daemon PRIVATE
  spdlog::spdlog tomlplusplus::tomlplusplus "${GRPC_REFLECTION_LIBRARY}")

add_subdirectory(teams)
add_subdirectory(seatbelt_log)

safehouse_library(safehouse_approvals FOLDERS approvals approvals/grants LINK safehouse_team)
target_link_libraries(safehouse_approvals PRIVATE tomlplusplus::tomlplusplus)

safehouse_program(safehoused PUBLIC FOLDERS .
  LINK safehouse_approvals safehouse_seatbelt_log protobuf::libprotobuf)
