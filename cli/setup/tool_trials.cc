#include "cli/setup/tool_trials.h"

namespace safehouse {

// The variables keep tools from prompting, from calling home and from downloading themselves.
const std::string_view kTrialPrelude = R"sh(set -e
export GIT_OPTIONAL_LOCKS=0 GIT_TERMINAL_PROMPT=0 GIT_ALLOW_PROTOCOL=file:git:http:https:ssh \
  GCM_INTERACTIVE=never SSH_ASKPASS_REQUIRE=never npm_config_update_notifier=false \
  COREPACK_ENABLE_NETWORK=0 YARN_ENABLE_TELEMETRY=0 DENO_NO_UPDATE_CHECK=1 GOTOOLCHAIN=local \
  PIP_DISABLE_PIP_VERSION_CHECK=1 RUSTUP_AUTO_INSTALL=0 MISE_OFFLINE=1 GH_NO_UPDATE_NOTIFIER=1 \
  DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DO_NOT_TRACK=1
scratch() { made=$(mktemp -d "${TRIAL_FOLDER:-${TMPDIR:-/tmp}}/trial.XXXXXX"); cd "$made"; }
writable() { mkdir -p "${1:?}/.safehouse-setup"; rmdir "$1/.safehouse-setup"; }
own() { git config --global --includes "$@"; }
)sh";

namespace {

constexpr std::string_view kGitSettings = R"sh(
for key in user.name user.email commit.gpgsign; do own $key || :; done
for key in core.hooksPath core.excludesFile core.attributesFile commit.template; do
  path=$(own --path $key) || continue
  case $path in /*) cat "$path" "$path"/* 2>/dev/null | cksum; esac
done)sh";

constexpr std::string_view kGitCommit = R"sh(
set -- -c user.name=trial -c user.email=trial@localhost
for key in user.name user.email user.signingkey gpg.format core.hooksPath; do
  if value=$(own $key); then set -- "$@" -c "$key=$value"; fi
done
signs=$(git config --bool commit.gpgsign) || signs=false
scratch
git init -q
git "$@" -c commit.gpgsign=$signs commit -q --allow-empty -m 'chore: try a commit')sh";

// A dry run logs in, and sends nothing.
constexpr std::string_view kGitPush = R"sh(
git init -q
commit=$(git -c user.name=trial -c user.email=trial@localhost commit-tree -m trial "$(git mktree)")
git push -q --dry-run --no-verify -- "$TRIAL_REMOTE" "$commit:refs/heads/safehouse-setup"
[ ! -d "$TRIAL_REMOTE" ] || [ -w "$TRIAL_REMOTE" ])sh";

constexpr std::string_view kEditor = R"sh(
set -- ${VISUAL:-${EDITOR:-true}}
case ${1##*/} in
  nvim) "$1" --headless -c qa 2>&1 ;;
  vim) "$1" --not-a-term -c 'if v:errmsg != "" | cq | endif' -c qa >/dev/null ;;
  nano | emacs | hx | micro) "$1" --version >/dev/null ;;
  *) command -v "$1" >/dev/null ;;
esac)sh";

constexpr std::string_view kPython = "pyproject.toml requirements.txt setup.py";
constexpr std::string_view kJava = "pom.xml build.gradle build.gradle.kts";
constexpr std::string_view kC = "Makefile CMakeLists.txt meson.build";

constexpr ToolTrial kToolTrials[] = {
    {"git status", "git", ".git", "git -c core.fsmonitor=false status --porcelain >/dev/null",
     kStartsInProject | kProjectSteers, "git rev-parse --git-dir"},
    {"git settings", "git", "", kGitSettings, kStartsInProject | kSameOutput},
    {"git commit", "git", "", kGitCommit, kStartsInProject},
    {"git push", "git", ".git", kGitPush, kProjectSteers},
    {"git lfs", "git-lfs", ".gitattributes", "git lfs version"},
    {"gh", "gh", "", "gh --version"},
    {"gh login", "gh", "", "gh auth status"},
    {"account", "id", "", "id -un", kSameOutput},
    {"editor", "sh", "", kEditor, kSameOutput},
    {"node", "node", "package.json", "node --version", kSameOutput},
    {"npm", "npm", "package.json",
     R"sh(npm config get registry ignore-scripts; writable "$(npm config get cache)")sh",
     kSameOutput},
    {"pnpm", "pnpm", "pnpm-lock.yaml pnpm-workspace.yaml", "pnpm config get registry", kSameOutput},
    {"yarn", "yarn", "yarn.lock", "yarn --version; yarn config get registry || :", kSameOutput},
    {"bun", "bun", "bun.lock bun.lockb bunfig.toml", "bun --version", kSameOutput},
    {"deno", "deno", "deno.json deno.jsonc", "deno --version", kSameOutput},
    {"python", "python3", kPython, "python3 --version", kSameOutput},
    {"pip", "pip3", kPython,
     R"sh(pip3 config get global.index-url || :; writable "$(pip3 cache dir)")sh", kSameOutput},
    {"uv", "uv", kPython, R"sh(writable "$(uv cache dir)")sh"},
    {"poetry", "poetry", "poetry.lock", "poetry cache list"},
    {"pre-commit", "pre-commit", ".pre-commit-config.yaml", "pre-commit --version"},
    {"conda", "conda", "environment.yml", "conda config --show channels", kSameOutput},
    {"go", "go", "go.mod go.work",
     R"sh(go env GOVERSION GOPROXY GOPRIVATE; writable "$(go env GOCACHE)"
          writable "$(go env GOMODCACHE)")sh",
     kSameOutput},
    {"cargo", "cargo", "Cargo.toml",
     R"sh(cargo --version; writable "${CARGO_HOME:-$HOME/.cargo}/registry")sh", kSameOutput},
    {"java", "java", kJava, "java -version"},
    {"maven", "mvn", "pom.xml", R"sh(mvn --version; writable "$HOME/.m2/repository")sh"},
    {"gradle", "gradle", "build.gradle build.gradle.kts", "gradle --offline --version"},
    {"dotnet", "dotnet", "global.json *.sln *.slnx *.csproj *.fsproj", "dotnet --version",
     kSameOutput},
    {"ruby", "bundle", "Gemfile", "ruby --version; bundle --version", kSameOutput},
    {"composer", "composer", "composer.json", "composer --version"},
    {"mix", "mix", "mix.exs", "mix --version"},
    {"swift", "swift", "Package.swift", "swift --version"},
    {"zig", "zig", "build.zig", "zig version"},
    {"cc", "cc", kC, "echo 'int main(void) { return 0; }' >a.c; cc a.c; ./a.out"},
    {"docker", "docker", "Dockerfile compose.yaml docker-compose.yml", "docker version"},
    {"kubectl", "kubectl", "Chart.yaml kustomization.yaml skaffold.yaml",
     "kubectl config current-context", kSameOutput},
};

}  // namespace

std::span<const ToolTrial> ToolTrials() { return kToolTrials; }

}  // namespace safehouse
