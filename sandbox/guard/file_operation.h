#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "lib/policy/evaluator.h"
#include "safehouse/v1/events.pb.h"

// The one decision on what a session does to files. The policy file system enforces it, and the
// syscall handler uses it to refuse early.
namespace safehouse {

enum class FileAction {
  kRead,  // or list
  kExecute,
  kOpenToWrite,  // a file that exists
  kCreate,       // a file, a folder, a link or a special file
  kWrite,        // through a descriptor, whose opening was decided earlier
  kTruncate,
  kChangeMetadata,
  kDelete,
  kLink,
  kRename,
  kExchange,
  kMoveWithFolder,  // a folder above it is renamed
};

struct Operand {
  std::string path;  // with no link on the way
  mode_t type = 0;   // S_IFMT bits, or 0 if it is missing. For kCreate, what is to be made.
};

struct FileOperation {
  FileAction action;
  Operand file;
  Operand destination{};  // for the last four actions
  // A new link's target, or all that one of git's checked files would hold. Empty if unknown.
  std::optional<std::string> content{};
  std::string replaced_content{};  // of git's checked file
};

struct FileVerdict {
  int error = 0;  // an errno value, or 0 to go on
  // The record of the refusal. EXDEV has none, since programs take it as advice to copy instead.
  std::optional<v1::Denial> denial{};
};

// Pure: it reads no file and changes nothing. A fix grants to `live_session`, if that is not empty.
FileVerdict DecideFileOperation(const Evaluator& evaluator, const FileOperation& operation,
                                std::string_view live_session);

}  // namespace safehouse
