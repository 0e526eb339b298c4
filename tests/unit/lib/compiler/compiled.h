#pragma once

#include "lib/base/paths.h"
#include "lib/compiler/compiler.h"
#include "lib/policy/evaluator.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "tests/support/expect.h"

namespace safehouse::test {

// A launch on an imaginary machine, compiled afresh for each question.
struct Launch {
  Launch() {
    request.set_platform(v1::PLATFORM_LINUX);
    request.set_home("/home/ann");
    request.set_workdir("/home/ann/app");
    (*request.mutable_variables())["UID"] = "1000";
  }

  Launch& User(const std::string& text) {
    request.mutable_user_policy()->set_path("/home/ann/.config/safehouse/policy.toml");
    request.mutable_user_policy()->set_content(text);
    return *this;
  }
  Launch& Project(const std::string& text) {
    request.mutable_project_policy()->set_path(request.workdir() + "/.safehouse.toml");
    request.mutable_project_policy()->set_content(text);
    return *this;
  }
  Launch& Option(const std::string& text) {
    v1::SourceFile& file = *request.add_policies()->mutable_file();
    file.set_path("/extra.toml");
    file.set_content(text);
    return *this;
  }
  Launch& Flag(v1::PathOption::Kind kind, const std::string& path) {
    v1::PathOption& option = *request.add_paths();
    option.set_kind(kind);
    option.set_path(Absolute(path));
    option.set_layer(layer::kFlags);
    *option.mutable_origin() = MakeOrigin("--flag");
    return *this;
  }
  Launch& Enable(const std::string& name) {
    request.add_features()->set_value(name);
    return *this;
  }
  Launch& Team(const std::string& text, const std::string& name = "acme", SetFiles files = {}) {
    files["team.toml"] = Cat("name = '", name, "'\nversion = 7\n", text);
    governance.teams.push_back(std::make_shared<TeamSet>(Must(ReadTeamSet(files))));
    return *this;
  }

  std::string Absolute(const std::string& path) const {
    return NormalizePath(ExpandHome(path, request.home()), request.workdir());
  }
  v1::Policy Policy() const { return Must(CompilePolicy(request, governance)).policy(); }
  std::string Error() const { return ErrorOf(CompilePolicy(request, governance)); }
  Strings Warnings() const {
    Strings texts;
    const v1::CompileResponse response = Must(CompilePolicy(request, governance));
    for (const v1::Notice& notice : response.warnings()) texts.push_back(notice.text());
    return texts;
  }
  bool Can(v1::Access access, const std::string& path) const {
    const v1::Policy policy = Policy();
    return Evaluator(policy).Decide(access, Absolute(path)).allowed;
  }
  bool Reads(const std::string& path) const { return Can(v1::ACCESS_READ, path); }
  bool Writes(const std::string& path) const { return Can(v1::ACCESS_WRITE, path); }
  bool Reaches(const std::string& host) const {
    return DecideHost(Policy().network(), Must(ParseEndpoint(host))).allowed;
  }

  v1::CompileRequest request;
  Governance governance;
};

}  // namespace safehouse::test
