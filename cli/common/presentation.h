#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/json.h"
#include "safehouse/v1/sessions.pb.h"

// The audit log as a terminal shows it. Whatever these return is printable.
namespace safehouse {

// In local time, with the date unless it is today's.
std::string ShortTime(int64_t micros);

// Cuts the middle out of printable `text` that is wider than `width`, unless that is 0.
std::string Elided(const std::string& text, size_t width);

std::string_view StateName(v1::SessionState state);

// Denials that each stand for all of one target and rule.
std::string FormatGroups(const v1::DenialBatch& groups, const std::string& home);
JsonObject GroupToJson(const v1::FoldedDenial& group);

// Prints denials one after another, with a heading whenever the session changes.
class DenialPrinter {
 public:
  // `current_session` needs no heading.
  DenialPrinter(std::string home, std::string current_session = {});

  std::string Format(const v1::FoldedDenial& folded);

 private:
  std::string home_;
  std::string session_;
  size_t width_;
};

}  // namespace safehouse
