#include "cli/mcp/helper/clients.h"

#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"

namespace safehouse::mcp {
namespace {

std::string DirectoryFrom(const char* variable, const std::string& fallback) {
  const std::string value = GetVariable(variable);
  return value.starts_with('/') ? NormalizePath(value) : fallback;
}

}  // namespace

std::vector<ConfigFile> KnownConfigFiles(const std::string& home, const std::string& project) {
  const std::string apps = kIsDarwin ? JoinPath(home, "Library/Application Support")
                                     : DirectoryFrom("XDG_CONFIG_HOME", JoinPath(home, ".config"));
  const std::vector<Strings> usual{Strings{"mcpServers"}};
  const std::vector<Strings> of_vscode{Strings{"servers"}};
  const std::vector<Strings> of_codex{Strings{"mcp_servers"}};
  std::vector<ConfigFile> files{
      {.client = "claude-desktop",
       .path = JoinPath(apps, "Claude/claude_desktop_config.json"),
       .tables = usual},
      {.client = "claude-code",
       .path = JoinPath(DirectoryFrom("CLAUDE_CONFIG_DIR", home), ".claude.json"),
       .tables = {Strings{"mcpServers"}, Strings{"projects", "*", "mcpServers"}},
       .starts_in_project = true},
      {.client = "cursor", .path = JoinPath(home, ".cursor/mcp.json"), .tables = usual},
      {.client = "codex",
       .path = JoinPath(DirectoryFrom("CODEX_HOME", JoinPath(home, ".codex")), "config.toml"),
       .format = Format::kToml,
       .tables = of_codex,
       .starts_in_project = true}};
  const std::string opencode =
      JoinPath(DirectoryFrom("XDG_CONFIG_HOME", JoinPath(home, ".config")), "opencode");
  const std::vector<Strings> of_opencode{Strings{"mcp"}, Strings{"mcp", "servers"}};
  files.push_back(
      {"windsurf", JoinPath(home, ".codeium/windsurf/mcp_config.json"), Format::kJson, usual});
  const auto add_agents = [&](const char* client, std::string path,
                              const std::vector<Strings>& tables) {
    files.push_back(
        {.client = client, .path = std::move(path), .tables = tables, .starts_in_project = true});
  };
  add_agents("gemini", JoinPath(home, ".gemini/settings.json"), usual);
  add_agents("copilot",
             JoinPath(DirectoryFrom("COPILOT_HOME", JoinPath(home, ".copilot")), "mcp-config.json"),
             usual);
  for (const char* name : {"opencode.json", "opencode.jsonc"})
    add_agents("opencode", JoinPath(opencode, name), of_opencode);
  for (const char* build : {"Code", "Code - Insiders"}) {
    const std::string user = JoinPath(apps, Cat(build, "/User"));
    files.push_back({"vscode", JoinPath(user, "mcp.json"), Format::kJson, of_vscode});
    files.push_back(
        {"vscode", JoinPath(user, "settings.json"), Format::kJson, {Strings{"mcp", "servers"}}});
  }
  const auto add_from_project = [&](const char* client, std::string_view name, Format format,
                                    const std::vector<Strings>& tables) {
    const std::string path = JoinPath(project, name);
    if (std::ranges::none_of(files, [&](const ConfigFile& file) { return file.path == path; })) {
      files.push_back({client, path, format, tables, true, project != home});
    }
  };
  add_from_project("claude-code", ".mcp.json", Format::kJson, usual);
  add_from_project("cursor", ".cursor/mcp.json", Format::kJson, usual);
  add_from_project("vscode", ".vscode/mcp.json", Format::kJson, of_vscode);
  add_from_project("codex", ".codex/config.toml", Format::kToml, of_codex);
  add_from_project("gemini", ".gemini/settings.json", Format::kJson, usual);
  for (const char* name :
       {"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"}) {
    add_from_project("opencode", name, Format::kJson, of_opencode);
  }
  return files;
}

}  // namespace safehouse::mcp
