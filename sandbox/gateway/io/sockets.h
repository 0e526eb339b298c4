#pragma once

#include "lib/policy/host_address.h"
#include "sandbox/gateway/io/socket_table.h"
#include "sandbox/gateway/io/stream.h"

namespace safehouse::gateway {

using SocketAddress = asio::ip::tcp::endpoint;

SocketAddress ToSocketAddress(const IpAddress& address, uint16_t port);
IpAddress IpOf(const SocketAddress& address);

// `end` is getsockname or getpeername. The port is 0 if there is no such end.
SocketAddress AddressOf(int socket, int (*end)(int, sockaddr*, socklen_t*));

// 127.0.0.1 and ::1.
std::array<IpAddress, 2> LoopbackAddresses();

UniqueFd NewTcpSocket(const SocketAddress& address);

// Each takes a new socket, which need not be of our network namespace.
Result<UniqueFd> Listen(UniqueFd socket, const SocketAddress& address);
Task<Result<StreamPtr>> Connect(UniqueFd socket, SocketAddress address, Millis limit);

// Runs `serve` for each connection, until the deadline of `listener`, and cancels it if its client
// leaves. `clients` is the listener's namespace. Past 4096 at once over all listeners, new
// connections are reset.
using ConnectionHandler = std::function<Task<>(Stream&)>;
Task<> AcceptConnections(Descriptor listener, const SocketTable& clients, ConnectionHandler serve);

}  // namespace safehouse::gateway
