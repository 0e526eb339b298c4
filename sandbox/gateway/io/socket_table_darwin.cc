#include "sandbox/gateway/io/socket_table.h"

namespace safehouse::gateway {

const SocketTable& SocketTable::OfMachine() {
  static const SocketTable table;
  return table;
}

bool SocketTable::HasPeerClosed(int /*socket*/) const { return false; }

}  // namespace safehouse::gateway
