#pragma once

#include <string>

#include "cli/dashboard/helper/board.h"
#include "lib/base/result.h"

namespace safehouse::dashboard {

enum SpecialKey { kNoKey = -1, kUp = -2, kDown = -3, kOtherKey = -4 };

// The terminal, which is ours until Close.
class Screen {
 public:
  static Result<Screen> Open(std::string home);
  static void Close();

  void Draw(Board& board) const;

  // A character or a SpecialKey. It does not wait.
  static int ReadKey();

 private:
  explicit Screen(std::string home) : home_(std::move(home)) {}

  // False if it does not fit.
  bool DrawRequest(const Board& board) const;
  void DrawSessions(const Board& board, int rows) const;
  void DrawActivity(const v1::RunningSession& session) const;

  std::string home_;
};

}  // namespace safehouse::dashboard
