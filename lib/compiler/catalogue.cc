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
  std::stable_sort(catalogue.modules_.begin(), catalogue.modules_.end(),
                   [](const auto& a, const auto& b) { return LayerOf(a) < LayerOf(b); });
  for (size_t index = catalogue.modules_.size(); index-- > 0;) {
    const BuiltInModule& module = catalogue.modules_[index];
    catalogue.names_.emplace_back(module.name, index);
    for (const std::string& alias : module.aliases) catalogue.names_.emplace_back(alias, index);
  }
  const auto rank = [&](const std::pair<std::string, size_t>& entry) {
    const BuiltInModule& module = catalogue.modules_[entry.second];
    return std::tuple(std::string_view(entry.first), IsAlwaysOn(module), LayerOf(module));
  };
  std::sort(catalogue.names_.begin(), catalogue.names_.end(),
            [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return catalogue;
}

const BuiltInModule* Catalogue::Find(std::string_view name) const {
  const auto found = std::lower_bound(
      names_.begin(), names_.end(), name,
      [](const auto& entry, std::string_view wanted) { return entry.first < wanted; });
  return found != names_.end() && found->first == name ? &modules_[found->second] : nullptr;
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
