#include "cli/mcp/helper/servers.h"

#include <span>

#include "lib/base/paths.h"

namespace safehouse::mcp {
namespace {

bool IsText(const Value& value) { return value.kind == Value::Kind::kText; }

Result<Server> ReadServer(const Value& entry, const Value& command, const std::string& project) {
  const Value* arguments = entry.Find("args");
  const bool arguments_fit = arguments == nullptr || (arguments->kind == Value::Kind::kArray &&
                                                      std::all_of(arguments->items.begin(),
                                                                  arguments->items.end(), IsText));
  if (!IsText(command) || !arguments_fit) {
    return Fail(
        Cat("server ", entry.key, ": command must be a string, and args a list of strings"));
  }
  Server server{entry.key, project, {command.text}, {}, entry};
  if (arguments != nullptr) {
    for (const Value& argument : arguments->items) server.command_line.push_back(argument.text);
  }
  if (const Value* set = entry.Find("env"); set != nullptr && set->kind == Value::Kind::kTable) {
    for (const Value& variable : set->items) server.variables.push_back(variable.key);
  }
  if (const Value* forwarded = entry.Find("env_vars")) {
    for (const Value& name : forwarded->items) {
      if (IsText(name)) server.variables.push_back(name.text);
    }
  }
  return server;
}

Result<> CollectServers(const Value& table, std::span<const std::string> keys,
                        const std::string& project, std::vector<Server>& servers) {
  if (table.kind != Value::Kind::kTable) return {};
  for (const Value& item : table.items) {
    if (keys.empty()) {
      const Value* command = item.Find("command");
      if (command != nullptr) servers.push_back(TRY(ReadServer(item, *command, project)));
    } else if (keys[0] == "*" || keys[0] == item.key) {
      TRY(CollectServers(item, keys.subspan(1), keys[0] == "*" ? item.key : project, servers));
    }
  }
  return {};
}

}  // namespace

Result<std::vector<Server>> FindServers(const ConfigFile& file, std::string_view text) {
  const Value document = TRY(ParseDocument(file.format, text, file.tables));
  std::vector<Server> servers;
  for (const Strings& keys : file.tables) TRY(CollectServers(document, keys, "", servers));
  return servers;
}

size_t WrapperLength(const Strings& command_line) {
  if (command_line.size() < 2 || BaseName(command_line[0]) != "safehouse") return 0;
  const auto dashes = std::find(command_line.begin(), command_line.end(), "--");
  if (command_line[1] != "run" || command_line.end() - dashes < 2) return 0;
  return static_cast<size_t>(dashes - command_line.begin()) + 1;
}

}  // namespace safehouse::mcp
