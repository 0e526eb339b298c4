#include "lib/base/file_edits.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/ipc/locations.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

bool ProjectHasAny(std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [](const char* name) { return FileType(name) != 0; });
}

// Those of `names` that are here, as a TOML list.
std::string ListOfPresent(std::initializer_list<const char*> names, std::string_view otherwise) {
  Strings present;
  for (const char* name : names) {
    if (FileType(name) != 0) present.push_back(Cat("\"./", name, "\""));
  }
  return Cat("[", present.empty() ? std::string(otherwise) : Join(present, ", "), "]");
}

std::string SuggestedFeatures() {
  std::string text;
  const auto suggest = [&](std::string_view feature, std::string_view reason) {
    text += Cat("  # \"", feature, "\",  # ", reason, "\n");
  };
  if (ProjectHasAny({"Dockerfile", "compose.yaml", "docker-compose.yml", "docker-compose.yaml"})) {
    suggest("docker", "this project has containers; they can reach all of your files");
  }
  if (ProjectHasAny({"Chart.yaml", "kustomization.yaml", "k8s"})) {
    suggest("kubectl", "this project has manifests; it opens your clusters");
  }
  if (ProjectHasAny({"playwright.config.ts", "playwright.config.js"})) {
    suggest("chromium-headless", "this project has browser tests");
  }
  if (ProjectHasAny({"Package.swift", "Podfile"}))
    suggest("xcode", "this project builds with Xcode");
  if (text.empty()) suggest("ssh", "lends every key in your SSH agent");
  return text;
}

// Whatever would widen is commented out, so the starter needs no approval.
std::string StarterPolicy() {
  const bool has_terraform = ProjectHasAny({"main.tf", "terraform", ".terraform.lock.hcl"});
  return Cat(
      "# What Safehouse lets a session do in this project, beyond its defaults.\n"
      "# Restrictions apply at once. Grants wait for `safehouse policy approve`.\n"
      "# After an edit, run `safehouse policy check`.\n\n"
      "# Features; `safehouse policy list` has them all.\nenable = [\n",
      SuggestedFeatures(),
      "]\n\n[files]\n"
      "# \"./\" is the project and \"~/\" your home. Entries may hold *, ** and {a,b}.\n"
      "# read = [\"~/src/shared-lib\"]\n# write = [\"~/scratch\"]\n# readonly = ",
      ListOfPresent({".github/workflows", ".gitlab-ci.yml", "infra", "deploy", "migrations"},
                    "\"./infra/prod\""),
      has_terraform ? "\ndeny = [\"./**/*.tfstate{,.backup}\"]  # Terraform's state holds secrets"
                    : Cat("\n# deny = ",
                          ListOfPresent({"secrets", "private", "data"}, "\"./customer-data\"")),
      "\n\n[network]\n"
      "# An allowlist keeps the agent's provider, the git remotes and the package registries.\n"
      "# mode = \"allowlist\"\n# allow = [\"api.example.com\", \"localhost:5432\"]\n\n"
      "[env]\n# pass = [\"AWS_REGION\"]\n\n"
      "# `safehouse policy check` fails if an edit breaks one of these.\n"
      "[expect.allowed]\nwrite = [\"./README.md\"]\n\n"
      "[expect.denied]\nread = [\"~/.ssh/id_ed25519\", \"~/.aws/credentials\"]\n");
}

Result<int> RunPolicyInit(const Arguments& arguments) {
  const std::string path = JoinPath(TRY(RealPath(".")), kProjectPolicyName);
  if (FileType(path) != 0) {
    return Fail(Cat(path, " exists already"), "edit it, or move it away to start again");
  }
  TRY(CreateNewFile(path, StarterPolicy(), 0666));
  return Report(arguments, JsonObject().Text("file", path),
                Cat("wrote ", kProjectPolicyName,
                    "; edit it, then `safehouse policy approve` if it grants anything"));
}

const CommandHandler kPolicyInitCommand("policy init", RunPolicyInit);

}  // namespace
}  // namespace safehouse
