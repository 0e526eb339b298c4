
#include "cli/mcp/helper/servers.h"
#include "lib/policy/policy_entry.h"

namespace safehouse::mcp {
namespace {

struct Splice {
  size_t begin;
  size_t end;
  std::string text;
};

// How `args` is added to a server that has none. Its first word follows the bracket directly, where
// in an empty list of the user's it follows a space, so that unwrapping can tell the two apart.
struct AddedArguments {
  size_t at;
  std::string opening;  // through "["
  std::string closing;  // from "]"
};

std::string_view SourceOf(const Value& value, std::string_view text) {
  return text.substr(value.begin, value.end - value.begin);
}

AddedArguments PlanAddedArguments(Format format, const Value& entry, const Value& command,
                                  std::string_view text) {
  if (format == Format::kJson) return {command.end, ", \"args\":[", "]"};
  if (entry.end != 0) return {command.end, ", args =[", "]"};
  // A line of its own, with the same indent and dotted key as the command's.
  const size_t line_start = text.rfind('\n', command.begin) + 1;
  const std::string_view key =
      WithoutByteOrderMark(text.substr(line_start, command.begin - line_start));
  const size_t word = key.rfind("command");
  std::string renamed(key);
  if (word != std::string_view::npos)
    renamed.replace(word, std::string_view("command").size(), "args");
  const std::string_view newline = text.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
  return {std::min(text.find_first_of("\r\n", command.end), text.size()),
          Cat(newline, renamed, "["), "]  # added by safehouse mcp wrap"};
}

std::vector<Splice> PlanWrap(Format format, const Value& entry, const Strings& wrapper,
                             std::string_view text) {
  const Value& command = *entry.Find("command");
  std::string words;
  if (command.kind == Value::Kind::kArray) {
    for (const std::string& word : wrapper) words += TomlString(word) + ", ";
    return {{command.items[0].begin, command.items[0].begin, words}};
  }
  for (size_t i = 1; i < wrapper.size(); ++i) words += TomlString(wrapper[i]) + ", ";
  words += SourceOf(command, text);
  Splice program{command.begin, command.end, TomlString(wrapper[0])};
  if (const Value* arguments = entry.Find("args")) {
    const size_t inside = arguments->begin + 1;
    return {program, {inside, inside, arguments->items.empty() ? " " + words : words + ", "}};
  }
  const AddedArguments added = PlanAddedArguments(format, entry, command, text);
  return {program, {added.at, added.at, added.opening + words + added.closing}};
}

std::vector<Splice> PlanUnwrap(Format format, const Server& server, std::string_view text) {
  const Value& command = *server.entry.Find("command");
  if (command.kind == Value::Kind::kArray) {
    return {{command.items[0].begin, command.items[WrapperLength(server.command_line)].begin, ""}};
  }
  const Value& arguments = *server.entry.Find("args");
  const Value& original = arguments.items[WrapperLength(server.command_line) - 1];
  const Splice program{command.begin, command.end, std::string(SourceOf(original, text))};

  const AddedArguments added = PlanAddedArguments(format, server.entry, command, text);
  if (added.at + added.opening.size() == arguments.items[0].begin &&
      text.substr(added.at).starts_with(added.opening) &&
      text.substr(original.end).starts_with(added.closing)) {
    return {program, {added.at, original.end + added.closing.size(), ""}};
  }
  size_t end = original.end;
  const size_t next = text.find_first_not_of(" \t\r\n", end);
  if (text[next] == ',') end = next + (text[next + 1] == ' ' ? 2 : 1);
  return {program, {arguments.begin + 1, end, ""}};
}

}  // namespace

Result<std::string> Rewrite(const ConfigFile& file, std::string_view text,
                            const std::vector<Change>& changes) {
  std::vector<Server> servers = TRY(FindServers(file, text));
  std::vector<Splice> splices;
  for (const Change& change : changes) {
    Server& server = servers.at(change.server);
    const auto wrapped = static_cast<ptrdiff_t>(WrapperLength(server.command_line));
    if (server.is_remote() || (change.wrapper.empty() && wrapped == 0)) continue;
    const auto planned = change.wrapper.empty()
                             ? PlanUnwrap(file.format, server, text)
                             : PlanWrap(file.format, server.entry, change.wrapper, text);
    splices.insert(splices.end(), planned.begin(), planned.end());
    Strings& line = server.command_line;
    if (change.wrapper.empty()) line.erase(line.begin(), line.begin() + wrapped);
    line.insert(line.begin(), change.wrapper.begin(), change.wrapper.end());
  }
  std::ranges::sort(splices, {}, &Splice::begin);
  std::string result;
  size_t copied = 0;
  for (const Splice& splice : splices) {
    result.append(text.substr(copied, splice.begin - copied)).append(splice.text);
    copied = splice.end;
  }
  result.append(text.substr(copied));

  const auto reread = FindServers(file, result);
  const auto same = [](const Server& a, const Server& b) {
    return a.name == b.name && a.command_line == b.command_line && a.variables == b.variables;
  };
  if (!reread ||
      !std::equal(servers.begin(), servers.end(), reread->begin(), reread->end(), same)) {
    return Fail("cannot change it without disturbing the rest",
                "edit that server's command by hand");
  }
  return result;
}

}  // namespace safehouse::mcp
