#include "cli/mcp/helper/servers.h"

#include <span>

#include "lib/base/paths.h"

namespace safehouse::mcp {
namespace {

bool IsText(const Value& value) { return value.kind == Value::Kind::kText; }

Result<Server> ReadServer(const Value& entry, const Value& command, const std::string& project) {
  // opencode has one list for both.
  const bool is_list = command.kind == Value::Kind::kArray && !command.items.empty();
  const Value* arguments = is_list ? &command : entry.Find("args");
  const bool arguments_fit = arguments == nullptr || (arguments->kind == Value::Kind::kArray &&
                                                      std::all_of(arguments->items.begin(),
                                                                  arguments->items.end(), IsText));
  if (!(is_list || IsText(command)) || !arguments_fit) {
    return Fail(
        Cat("server ", entry.key, ": command must be a string, and args a list of strings"));
  }
  Server server{entry.key, project, is_list ? Strings() : Strings{command.text}, {}, entry};
  if (arguments != nullptr) {
    for (const Value& argument : arguments->items) server.command_line.push_back(argument.text);
  }
  if (const Value* set = entry.Find(is_list ? "environment" : "env");
      set != nullptr && set->kind == Value::Kind::kTable) {
    for (const Value& variable : set->items) server.variables.push_back(variable.key);
  }
  if (const Value* forwarded = entry.Find("env_vars")) {
    for (const Value& name : forwarded->items) {
      if (IsText(name)) server.variables.push_back(name.text);
    }
  }
  return server;
}

std::string UrlIn(const Value& entry) {
  for (const char* key : {"url", "httpUrl", "serverUrl"}) {
    if (const Value* url = entry.Find(key)) return url->text;
  }
  return {};
}

Result<> CollectServers(const Value& table, std::span<const std::string> keys,
                        const std::string& project, std::vector<Server>& servers) {
  if (table.kind != Value::Kind::kTable) return {};
  for (const Value& item : table.items) {
    if (keys.empty()) {
      const Value* command = item.Find("command");
      if (command != nullptr) {
        servers.push_back(TRY(ReadServer(item, *command, project)));
      } else if (std::string url = UrlIn(item); !url.empty()) {
        servers.push_back({item.key, project, {}, {}, item, std::move(url)});
      }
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

bool RunsInContainer(const Server& server) {
  const auto words = std::span(server.command_line).subspan(WrapperLength(server.command_line));
  return !words.empty() &&
         Contains(Split("docker podman nerdctl finch container docker-compose", ' '),
                  BaseName(words[0]));
}

}  // namespace safehouse::mcp
