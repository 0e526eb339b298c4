#include "lib/compiler/catalogue.h"

#include "lib/base/embedded.h"
#include "lib/compiler/reader.h"
#include "lib/policy/layers.h"

namespace safehouse {

uint32_t LayerOf(const BuiltInModule& module) {
  if (module.kind == "base") return layer::kBase;
  if (module.kind == "toolchain") return layer::kToolchains;
  return module.kind == "feature" ? layer::kFeatures : layer::kAgent;
}

bool IsAlwaysOn(const BuiltInModule& module) { return LayerOf(module) < layer::kFeatures; }

bool WorksOn(const BuiltInModule& module, v1::Platform platform) {
  return module.platforms.empty() || Contains(module.platforms, PlatformName(platform));
}

Result<const Catalogue*> Catalogue::Get() {
  // Never destroyed: other threads may still be compiling when the process exits.
  static const auto* const loaded = new Result<Catalogue>(Load());
  if (!*loaded) return Failure(loaded->error());
  return &**loaded;
}

Result<Catalogue> Catalogue::Load() {
  Catalogue catalogue;
  for (const auto& [path, content] : EmbeddedModules()) {
    catalogue.modules_.push_back(TRY(ReadModule(Cat("builtin:", path), path, content)));
  }
  std::ranges::stable_sort(catalogue.modules_, {}, LayerOf);
  // The first module to claim a name keeps it.
  for (const bool always_on : {false, true}) {
    for (size_t index = 0; index < catalogue.modules_.size(); ++index) {
      const BuiltInModule& module = catalogue.modules_[index];
      if (IsAlwaysOn(module) != always_on) continue;
      catalogue.names_.emplace(module.name, index);
      for (const std::string& alias : module.aliases) catalogue.names_.emplace(alias, index);
    }
  }
  return catalogue;
}

const BuiltInModule* Catalogue::Find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &modules_[found->second];
}

Result<const BuiltInModule*> Catalogue::Require(std::string_view name) const {
  if (const BuiltInModule* module = Find(name)) return module;
  Strings known;
  for (const auto& entry : names_) known.push_back(entry.first);
  return Fail(Cat("unknown feature `", name, "`"),
              SuggestName(name, known, "`safehouse policy list` shows the names"));
}

Result<> Catalogue::CheckNames(const PolicyFile& file, bool forbid_too) const {
  for (const Statement& statement : file.statements) {
    const bool names_module =
        statement.key() == Key::kEnable || (forbid_too && statement.key() == Key::kForbid);
    if (!names_module && statement.options.unless.empty()) continue;
    const auto module = Require(names_module ? statement.value : statement.options.unless);
    const auto place = [&] { return Cat(file.source, ":", statement.line, ": "); };
    if (!module) return Fail(Cat(place(), module.error().cause), module.error().fix);
    if (statement.key() == Key::kForbid && IsAlwaysOn(**module)) {
      return Fail(Cat(place(), "`", statement.value, "` is always in force"),
                  "close its paths under [locked.files] instead");
    }
  }
  return {};
}

}  // namespace safehouse
