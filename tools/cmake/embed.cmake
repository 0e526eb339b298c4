# cmake -DFUNCTION=<name> -DBASE=<folder> -DINPUTS=<files> -DOUTPUT=<file.cc> -P embed.cmake
# Defines a function that returns the files, in order, named from BASE.
set(items "")
foreach(input ${INPUTS})
  file(RELATIVE_PATH name "${BASE}" "${input}")
  file(READ "${input}" hex HEX)
  file(SIZE "${input}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND items "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"lib/base/embedded.h\"

std::vector<safehouse::EmbeddedFile> safehouse::${FUNCTION}() {
  return {\n${items}  };
}
")
