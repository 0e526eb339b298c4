
#include "cli/mcp/helper/servers.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/base/variable_name.h"
#include "lib/policy/policy_entry.h"

namespace safehouse::mcp {
namespace {

constexpr size_t kLongestNameInFile = 40;

bool SteersSafehouse(std::string_view variable) {
  return variable.starts_with("SAFEHOUSE_") || variable.starts_with("LD_") ||
         variable.starts_with("DYLD_") || variable == "HOME" || variable == "XDG_CONFIG_HOME" ||
         variable == "XDG_STATE_HOME";
}

}  // namespace

std::string PolicyPathFor(const ConfigFile& file, const Server& server,
                          const Locations& locations) {
  std::string stem = ToLower(server.name.substr(0, kLongestNameInFile));
  std::ranges::replace_if(
      stem,
      [](char c) {
        return !IsAsciiWord({&c, 1}, "_");
      },
      '-');
  // A project's server must not inherit what the user granted to a namesake.
  if (stem != server.name || file.in_project || !server.project.empty()) {
    stem += "." + StableDigest(Cat(file.path, '\0', server.project, '\0', server.name));
  }
  return JoinPath(locations.config_directory, Cat("mcp/", file.client, "/", stem, ".toml"));
}

std::string DraftPolicy(const Server& server, const Strings& code, const std::string& home) {
  std::string policy =
      Cat("# What the MCP server ", Printable(server.name),
          " may use, beyond Safehouse's defaults.\n"
          "# `safehouse denials` shows what it was refused.\n\n[files]\nread = [\n");
  for (const std::string& path : code) {
    policy += Cat("  ", TomlString(AbbreviateHome(path, home)), ",  # its own code\n");
  }
  for (size_t i = 1; i < server.command_line.size(); ++i) {
    const std::string path = ExpandHome(server.command_line[i], home);
    const auto is_in = [&](const std::string& part) { return IsWithin(NormalizePath(path), part); };
    if (!path.starts_with('/') || FileType(path) == 0 || std::ranges::any_of(code, is_in)) continue;
    policy += Cat("  # ", TomlString(AbbreviateHome(NormalizePath(path), home)), ",\n");
  }
  return policy +
         "]\nwrite = []\n\n# [network]\n# mode = \"allowlist\"\n# allow = [\"api.example.com\"]\n";
}

Result<Strings> WrapperFor(const ConfigFile& file, const Server& server,
                           const std::string& own_path, const std::string& policy_path,
                           const std::vector<v1::SecretBinding>& secrets) {
  for (const std::string& variable : server.variables) {
    if (SteersSafehouse(variable)) {
      return Fail(
          Cat("server ", server.name, " sets ", variable, ", which would apply to Safehouse"),
          "move it from the server's env to [env] set in its policy");
    }
    if (!IsVariableName(variable)) {
      return Fail(Cat("server ", server.name, " sets `", variable, "`, which cannot be passed on"),
                  "use letters, digits and _ in a variable's name");
    }
  }
  Strings wrapper{own_path, "run", "--nested-ok", "--policy", policy_path};
  if (!file.starts_in_project) wrapper.emplace_back("--workdir=");
  Strings passed = server.variables;
  for (const v1::SecretBinding& secret : secrets) {
    wrapper.insert(wrapper.end(), {"--secret", secret.name()});
    for (const std::string& variable : secret.variables()) std::erase(passed, variable);
  }
  if (!passed.empty()) wrapper.insert(wrapper.end(), {"--env-pass", Join(passed, ",")});
  wrapper.emplace_back("--");
  return wrapper;
}

bool IsWrappedBy(const Server& server, const std::string& own_path) {
  if (WrapperLength(server.command_line) == 0) return false;
  if (std::any_of(server.variables.begin(), server.variables.end(), SteersSafehouse)) return false;
  const std::string& program = server.command_line[0];
  if (program == "safehouse") return !Contains(server.variables, "PATH");
  const auto real = RealPath(program);
  return program.starts_with('/') && real && real == RealPath(own_path).value_or("");
}

}  // namespace safehouse::mcp
