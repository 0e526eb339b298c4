# cmake -DROOT=<policies folder> -DOUTPUT=<file.cc> -P embed.cmake
file(GLOB modules RELATIVE "${ROOT}" "${ROOT}/*/*.toml")
set(entries "")
foreach(module ${modules})
  file(READ "${ROOT}/${module}" content)
  string(APPEND entries "    {\"${module}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"daemon/policy/embedded.h\"

std::span<const safehouse::EmbeddedModule> safehouse::EmbeddedModules() {
  static constexpr EmbeddedModule kModules[] = {
${entries}  };
  return kModules;
}
")
