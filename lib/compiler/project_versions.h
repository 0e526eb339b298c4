#pragma once

#include <set>
#include <string>

#include "lib/compiler/plan.h"

// Decides what of a project's policy file is in force, given the versions before it.
namespace safehouse {

// True if the statement can give access that would be lacking without it.
bool Widens(const Statement& statement);

// Equal for two statements that do the same, wherever they stand and whatever reason they give.
std::string IdentityOf(const Statement& statement);
std::set<std::string> IdentitiesIn(const PolicyFile& file);

// True for what only `policy check` reads.
bool IsExpectation(const Statement& statement);

// Adds the approved version in full, and what narrows in every later one.
Result<> PlanProject(const v1::CompileRequest& request, const ProjectHistory& history, Plan& plan);

// True if `file` narrows in a way that no remembered version does.
Result<bool> AddsRestrictions(const v1::SourceFile& file, const ProjectHistory& history);

}  // namespace safehouse
