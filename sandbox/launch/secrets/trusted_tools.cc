#include "sandbox/launch/secrets/trusted_tools.h"

namespace safehouse {

ProcessSpec TrustedToolSpec(Strings arguments, const Evaluator& policy) {
  Environment environment = CurrentEnvironment();
  Strings directories = SplitList(environment["PATH"], ':');
  std::erase_if(directories, [&](const std::string& directory) {
    const auto real = RealPath(directory);
    return !directory.starts_with('/') || !real || policy.CanWrite(*real);
  });
  environment["PATH"] = directories.empty() ? "/usr/bin:/bin" : Join(directories, ":");
  environment["PWD"] = "/";
  return {.arguments = std::move(arguments), .environment = environment, .directory = "/"};
}

}  // namespace safehouse
