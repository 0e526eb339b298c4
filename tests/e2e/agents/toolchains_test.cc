// Real work under the default policy, with nothing refused.
#include "lib/base/paths.h"
#include "tests/e2e/agents/workbench.h"

namespace safehouse::test {
namespace {

class Toolchain : public Workbench {
 protected:
  bool Has(const std::string& program) const {
    return world.Host("command -v " + program).status == 0;
  }

  void ExpectWorks(const std::string& script, const std::string& last_line) const {
    const ProcessOutput output = world.Confined("set -e\n" + script);
    EXPECT_TRUE(Succeeded(output));
    EXPECT_THAT(output.out, testing::EndsWith(last_line + "\n"));
    EXPECT_THAT(Denials(), IsEmpty());
  }
};

#define REQUIRE_PROGRAM(name) \
  if (!Has(name)) GTEST_SKIP() << (name) << " is not installed"

TEST_P(Toolchain, GitMakeAndCMake) {
  REQUIRE_PROGRAM("cmake");
  world.Write("~/.config/git/ignore", "/out\n");
  world.Write("main.c", "#include <stdio.h>\nint main(void) { return puts(\"built\") < 0; }\n");
  world.Write("CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(p main.c)\n");
  world.Setup("git init -q");
  ExpectWorks(R"(cmake -B out -G 'Unix Makefiles' && make -C out
                 git add -A && git commit -qm First && git switch -qc topic && git stash -u && git gc -q
                 echo $(out/p) $(git ls-files) $(git log --format=%an))",
              "built CMakeLists.txt main.c Test");
}

// On a Mac this is Apple's shim, which looks for the developer tools and caches the answer.
TEST_P(Toolchain, TheSystemsGitLeavesStandardErrorEmpty) {
  world.Write("file", "text\n");
  world.Setup("git init -q");
  const ProcessOutput output = world.Confined(
      "PATH=/usr/bin; exec 2>errors; git add file && git commit -qm First && git log --format=%s");
  EXPECT_EQ(output.out, "First\n");
  EXPECT_EQ(world.Read("errors"), "");
}

TEST_P(Toolchain, NpmInstallsATarball) {
  REQUIRE_PROGRAM("npm");
  world.Write("~/.npmrc", "fund=false\naudit=false\noffline=true\nupdate-notifier=false\n");
  world.Write("package/package.json", R"({"name": "dep", "version": "1.0.0"})");
  world.Write("package/index.js", "module.exports = 'required';");
  world.Write("package.json", "{}");
  ExpectWorks(R"sh(tar czf dep.tgz package && npm install ./dep.tgz && node -p "require('dep')")sh",
              "required");
  EXPECT_TRUE(world.Exists("~/.npm/_cacache"));
}

TEST_P(Toolchain, PythonVenv) {
  if (world.Host("python3 -c 'import ensurepip'").status != 0)
    GTEST_SKIP() << "python3-venv is not installed";
  world.Write("dep.py", "name = 'imported'\n");
  world.Write("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n");
  world.Write("dep-1.dist-info/WHEEL",
              "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  world.Write("dep-1.dist-info/RECORD", "");
  ExpectWorks(R"(python3 -m zipfile -c dep-1-py3-none-any.whl dep.py dep-1.dist-info && rm dep.py
                 python3 -m venv .venv && .venv/bin/pip install -q --no-index ./dep-1-py3-none-any.whl
                 .venv/bin/python -c 'import dep; print(dep.name)')",
              "imported");
}

TEST_P(Toolchain, CargoInARelocatedHome) {
  if (const std::string rustup = AskMachine({"rustup", "show", "home"}); !rustup.empty()) {
    Borrow(rustup, "~/.rustup");
    Borrow(std::string(ParentOf(*FindProgram("rustup", GetVariable("PATH")))), "~/crates/bin");
    AddToPath("~/crates/bin");
  }
  REQUIRE_PROGRAM("cargo");
  world.environment["CARGO_HOME"] = world.Path("~/crates");
  world.Write("~/crates/credentials.toml", "[registry]\ntoken = 'publishing-token'\n");
  world.Write("Cargo.toml", "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2021'\n");
  world.Write("src/main.rs", "fn main() { println!(\"compiled\"); }");
  ExpectWorks("cargo run --offline -q", "compiled");

  EXPECT_TRUE(Refused(world.Confined("cat $CARGO_HOME/credentials.toml"), kDeniedErrno));
  EXPECT_THAT(world.Confined("cat $CARGO_HOME/credentials.toml", {"--enable=tool-credentials"}).out,
              HasSubstr("publishing-token"));
}

TEST_P(Toolchain, Javac) {
  REQUIRE_PROGRAM("javac");
  world.Write(
      "Main.java",
      R"(class Main { public static void main(String[] a) { System.out.println("ran"); } })");
  ExpectWorks("javac Main.java && java Main", "ran");
}

TEST_P(Toolchain, Go) {
  const std::string root = AskMachine({"go", "env", "GOROOT"});
  if (root.empty()) GTEST_SKIP() << "go is not installed";
  if (!Has("go")) {
    Borrow(root, "~/sdk/go1");
    AddToPath("~/sdk/go1/bin");
  }
  // A library with no imports, since a program would compile the whole runtime first.
  world.Write("p.go", "package p\n\nfunc Answer() int { return 42 }\n");
  ExpectWorks("go mod init example.test/p && go build && go list", "example.test/p");
}

TEST_P(Toolchain, WhatRunsOutsideIsReadOnlyAndTokensAreClosed) {
  world.Write("~/.nvm/bin/tool", "#!/bin/sh\necho ran\n", 0755);
  world.Write("~/.npmrc", "//registry.example.test/:_authToken=npm_0123456789abcdef\n");
  EXPECT_EQ(world.Confined("~/.nvm/bin/tool").out, "ran\n");
  EXPECT_TRUE(Refused(world.Confined("echo : >>~/.nvm/bin/tool"), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Confined("echo : >>~/.nvm/bin/tool", {"--enable=toolchain-writes"})));
  const std::string read = "cat ${NPM_CONFIG_USERCONFIG:-~/.npmrc}";
  EXPECT_EQ(world.Confined(read, {"--enable=toolchain-writes"}).out,
            "//registry.example.test/:_authToken=\n");
  EXPECT_EQ(world.Confined(read, {"--enable=tool-credentials"}).out, world.Read("~/.npmrc"));
}

AS_EACH_USER(Toolchain);

}  // namespace
}  // namespace safehouse::test
