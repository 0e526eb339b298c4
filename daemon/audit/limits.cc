#include "daemon/audit/retention.h"

#include <toml++/toml.h>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/toml_depth.h"

namespace safehouse {

Result<AuditLimits> ReadAuditLimits(std::string_view config_directory) {
  const std::string path = JoinPath(config_directory, "daemon.toml");
  const std::string text = TRY(ReadFileIfPresent(path)).value_or("");
  const auto refuse = [&](const toml::source_region& where, std::string_view cause) {
    return Fail(Cat(path, ":", where.begin.line, ": ", cause),
                "the file takes an [audit] table with keep_days and max_size_mib");
  };
  if (const auto line = FindDeepToml(text)) {
    return refuse({.begin = {static_cast<toml::source_index>(*line), 1}}, "nested too deeply");
  }
  toml::table file;
  try {
    file = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return refuse(error.source(), error.description());
  }
  AuditLimits limits;
  for (const auto& [name, table] : file) {
    if (name != "audit" || !table.is_table()) {
      return refuse(name.source(), Cat("unknown key `", name.str(), "`"));
    }
    for (const auto& [key, value] : *table.as_table()) {
      if (key != "keep_days" && key != "max_size_mib") {
        return refuse(key.source(), Cat("unknown key `", key.str(), "`"));
      }
      const int64_t number = value.value_exact<int64_t>().value_or(0);
      if (number < 1 || number > 1000000) {
        return refuse(key.source(), Cat(key.str(), " must be a whole number from 1 to 1000000"));
      }
      if (key == "keep_days") limits.keep_days = number;
      if (key == "max_size_mib") limits.max_bytes = number << 20;
    }
  }
  return limits;
}

}  // namespace safehouse
