#pragma once

#include "lib/compiler/plan.h"

namespace safehouse {

using FileRules = google::protobuf::RepeatedPtrField<v1::FileRule>;

// Adds the rules that a path statement stands for on the machine that `facts` describe.
void AppendFileRules(const Statement& statement, const Section& section,
                     const v1::CompileRequest& facts, FileRules& rules);

// The paths that a statement without a pattern names there.
Strings ResolvePaths(const PathTemplate& path, const v1::CompileRequest& facts);

}  // namespace safehouse
