#include <netinet/tcp.h>

#include "cli/inside/stand_ins.h"
#include "lib/base/files.h"

namespace safehouse {
namespace {

// As /proc/PID/fd names them.
Strings ListeningSockets(uint16_t port) {
  Strings sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const std::string text = ReadFile(table, 64 * kMebibyte).value_or("");
    for (const std::string_view line : SplitLines(text)) {
      const Strings fields = SplitList(line, ' ');
      if (fields.size() < 10 || std::strtol(fields[3].c_str(), nullptr, 16) != TCP_LISTEN) continue;
      const std::string hex_port = fields[1].substr(fields[1].find(':') + 1);
      if (std::strtol(hex_port.c_str(), nullptr, 16) == port) {
        sockets.push_back(Cat("socket:[", fields[9], "]"));
      }
    }
  }
  return sockets;
}

}  // namespace

// The descriptors of processes outside the session cannot be read.
bool IsOwnPort(uint16_t port) {
  const Strings sockets = ListeningSockets(port);
  const std::vector<DirectoryEntry> none;
  for (const DirectoryEntry& process :
       sockets.empty() ? none : ListDirectory("/proc").value_or(none)) {
    const std::string folder = Cat("/proc/", process.name, "/fd/");
    for (const DirectoryEntry& fd : ListDirectory(folder).value_or(none)) {
      if (Contains(sockets, ReadLink(folder + fd.name).value_or(""))) return true;
    }
  }
  return false;
}

}  // namespace safehouse
