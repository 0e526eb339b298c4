#include "lib/compiler/reader.h"

#include <list>
#include <mutex>

#include "lib/base/paths.h"
#include "lib/compiler/statement_reader.h"

namespace safehouse {
namespace {

constexpr size_t kMaxCachedFiles = 96;
constexpr size_t kMaxCachedBytes = 2 * kMaxPolicyBytes;

// Walks nested tables down to the keys that keys.cc lists.
class TableWalker {
 public:
  TableWalker(const TomlChecker& checker, uint32_t places) : checker_(checker), places_(places) {}

  Result<> Walk(const TomlValue& table, const std::string& prefix, v1::Platform platform,
                const Strings& other_keys) {
    TRY(checker_.Expect(table, TomlValue::Type::kTable));
    Strings known = KeysUnder(prefix, platform);
    known.insert(known.end(), other_keys.begin(), other_keys.end());
    for (const TomlValue& member : table.items) {
      if (Contains(other_keys, member.key)) continue;
      if (!Contains(known, member.key)) return Unknown(member, table, known);
      if (member.key == "darwin" || member.key == "linux") {
        TRY(Walk(member, "", member.key == "linux" ? v1::PLATFORM_LINUX : v1::PLATFORM_DARWIN, {}));
      } else if (const KeyInfo* info = FindKey(prefix + member.key, places_)) {
        Statement blank;
        blank.info = info;
        blank.platform = platform;
        TRY(reader_.Read(member, std::move(blank)));
      } else {
        TRY(Walk(member, Cat(prefix, member.key, "."), platform, {}));
      }
    }
    return {};
  }

  std::vector<Statement> Take() { return reader_.Take(); }

 private:
  Strings KeysUnder(std::string_view prefix, v1::Platform platform) const {
    Strings names;
    for (const KeyInfo& info : AllKeys()) {
      if ((info.places & places_) == 0 || !info.name.starts_with(prefix)) continue;
      if ((info.places & kUnderDarwin) != 0 && platform != v1::PLATFORM_DARWIN) continue;
      const std::string_view rest = info.name.substr(prefix.size());
      const std::string_view name = rest.substr(0, rest.find('.'));
      if (!Contains(names, name)) names.emplace_back(name);
    }
    if (prefix.empty() && platform == v1::PLATFORM_UNSPECIFIED && places_ != kInModuleTable) {
      names.insert(names.end(), {"darwin", "linux"});
    }
    return names;
  }

  // The commonest slip is a right key under the wrong heading, or under none.
  Failure Unknown(const TomlValue& member, const TomlValue& table, const Strings& known) const {
    Failure failure = checker_.UnknownKey(member, table.key, known);
    for (const KeyInfo& info : AllKeys()) {
      if ((info.places & places_) == 0 || (info.places & kUnderDarwin) != 0) continue;
      if (info.name == member.key) {
        return Fail(failure.value().cause, "move it to the top, above the first [heading]");
      }
      if (info.name.ends_with(Cat(".", member.key))) {
        const std::string_view heading = info.name.substr(0, info.name.rfind('.'));
        return Fail(failure.value().cause, Cat("did you mean it under [", heading, "]?"));
      }
    }
    return failure;
  }

  const TomlChecker& checker_;
  uint32_t places_;
  StatementReader reader_{checker_};
};

Result<> ReadModuleTable(const TomlChecker& checker, const TomlValue& table,
                         BuiltInModule& module) {
  const std::vector<std::pair<std::string, std::string*>> texts{
      {"summary", &module.summary},
      {"leaves_sandbox", &module.leaves_sandbox},
      {"cost", &module.cost},
      {"note", &module.note}};
  const std::vector<std::pair<std::string, Strings*>> lists{
      {"aliases", &module.aliases},
      {"commands", &module.commands},
      {"bundles", &module.bundles},
      {"arguments", &module.arguments},
      {"folder_options", &module.folder_options},
      {"platforms", &module.platforms}};
  Strings names;
  for (const auto& [name, field] : texts) {
    names.push_back(name);
    if (const TomlValue* value = table.Find(name)) *field = TRY(checker.Text(*value));
  }
  for (const auto& [name, field] : lists) {
    names.push_back(name);
    if (const TomlValue* value = table.Find(name)) *field = TRY(checker.Texts(*value));
  }
  module.credentials = TRY(ReadPolicyTable(checker, table, kInModuleTable, names));
  for (const std::string& platform : module.platforms) {
    if (platform != "darwin" && platform != "linux") {
      return checker.At(table, Cat("unknown platform `", platform, "`"), "use darwin or linux");
    }
  }
  return {};
}

}  // namespace

Result<PolicyFile> ReadPolicyTable(const TomlChecker& checker, const TomlValue& table,
                                   uint32_t places, const Strings& other_keys) {
  TableWalker walker(checker, places);
  TRY(walker.Walk(table, "", v1::PLATFORM_UNSPECIFIED, other_keys));
  return PolicyFile{checker.source(), walker.Take()};
}

Result<PolicyFile> ReadPolicy(std::string_view source, std::string_view content) {
  const TomlValue document = TRY(ParseToml(source, content));
  return ReadPolicyTable(TomlChecker(std::string(source)), document, kInPolicy, {});
}

Result<std::shared_ptr<const PolicyFile>> ReadPolicyCached(std::string_view source,
                                                           std::string_view content) {
  struct Cached {
    std::string content;
    std::shared_ptr<const PolicyFile> file;
  };
  static std::mutex mutex;
  static std::list<Cached> recent;
  {
    const std::lock_guard lock(mutex);
    const auto found = std::find_if(recent.begin(), recent.end(), [&](const Cached& cached) {
      return cached.file->source == source && cached.content == content;
    });
    if (found != recent.end()) {
      recent.splice(recent.begin(), recent, found);
      return found->file;
    }
  }
  auto file = std::make_shared<const PolicyFile>(TRY(ReadPolicy(source, content)));
  const std::lock_guard lock(mutex);
  recent.push_front({std::string(content), file});
  size_t count = 0;
  size_t bytes = 0;
  std::erase_if(recent, [&](const Cached& cached) {
    bytes += cached.content.size() + cached.file->statements.size() * sizeof(Statement);
    return ++count > kMaxCachedFiles || (count > 1 && bytes > kMaxCachedBytes);
  });
  return file;
}

Result<BuiltInModule> ReadModule(std::string_view source, std::string_view path,
                                 std::string_view content) {
  const TomlChecker checker{std::string(source)};
  const TomlValue document = TRY(ParseToml(source, content));
  BuiltInModule module;
  module.text = content;
  module.name = BaseName(path).substr(0, BaseName(path).rfind('.'));
  module.kind = path.substr(0, path.find('/'));
  if (module.kind.ends_with('s')) module.kind.pop_back();
  if (const TomlValue* table = document.Find("module")) {
    TRY(ReadModuleTable(checker, *table, module));
  }
  module.rules = TRY(ReadPolicyTable(checker, document, kInPolicy | kInModule, {"module"}));
  return module;
}

}  // namespace safehouse
