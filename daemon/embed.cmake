# cmake -DFUNCTION=<name> -DINPUTS=<files> -DOUTPUT=<file.cc> -P embed.cmake
# Defines a function that returns the files' contents, in order.
set(items "")
foreach(input ${INPUTS})
  file(READ "${input}" hex HEX)
  file(SIZE "${input}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND items "    {\"${escaped}\", ${size}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"daemon/embedded.h\"

std::vector<std::string_view> safehouse::${FUNCTION}() {
  return {\n${items}  };
}
")
