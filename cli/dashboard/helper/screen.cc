#include "cli/dashboard/helper/screen.h"

#include <clocale>
#include <span>

#include "cli/common/presentation.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/policy/requests.h"
#include "lib/term/output.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace safehouse::dashboard {
namespace {

enum Colour : short { kQuestion = 1, kDanger, kKey };

constexpr int kFooterRows = 2;
constexpr int kHostRows = 4;

int Attribute(Colour colour) { return static_cast<int>(COLOR_PAIR(colour)); }
constexpr int kPlain = A_NORMAL;
constexpr int kDim = A_DIM;
constexpr int kBold = A_BOLD;

int RowsLeft() { return LINES - kFooterRows - getcury(stdscr); }

// Cut in the middle to `width`, by default the rest of the line. `text` is printable.
void Put(const std::string& text, int attribute = kPlain, int width = 0) {
  const int room = width > 0 ? width : COLS - 1 - getcurx(stdscr);
  if (room <= 0) return;
  attrset(attribute);
  addstr(Elided(text, static_cast<size_t>(room)).c_str());
}

void Cell(const std::string& text, int width, int attribute = kPlain) {
  const int end = std::min(getcurx(stdscr) + width + 2, COLS - 1);
  Put(text, attribute, std::min(width, end - getcurx(stdscr)));
  for (int column = getcurx(stdscr); column < end; ++column) addch(' ');
}

void EndLine() {
  attrset(kPlain);
  addstr("\n ");
}

// Broken between words, under the column where it starts, and cut to about `rows` lines.
void PutWrapped(const std::string& text, int attribute, int rows) {
  const int indent = getcurx(stdscr);
  const int width = std::max(COLS - 1 - indent, 1);
  const std::string shown = Elided(text, static_cast<size_t>(rows) * static_cast<size_t>(width));
  attrset(attribute);
  for (const std::string_view word : Split(shown, ' ')) {
    const int column = getcurx(stdscr);
    if (column > indent && column + 1 + std::ssize(word) >= COLS) {
      addstr(Cat("\n", std::string(static_cast<size_t>(indent), ' ')).c_str());
    } else if (column != indent) {
      addch(' ');
    }
    addnstr(word.data(), static_cast<int>(word.size()));
  }
  EndLine();
}

void Heading(const std::string& title, const std::string& right = {}) {
  const int row = getcury(stdscr);
  attrset(kDim);
  mvhline(row, 0, 0, COLS);
  move(row, 1);
  Put(Cat(" ", title, " "), kBold);
  if (!right.empty())
    mvaddstr(row, COLS - 3 - static_cast<int>(right.size()), Cat(" ", right, " ").c_str());
  move(row + 1, 1);
}

void KeyHint(std::string_view key, std::string_view meaning, bool is_live = true) {
  Put(std::string(key), is_live ? Attribute(kKey) | kBold : kDim);
  Put(Cat(" ", meaning, "   "), is_live ? kPlain : kDim);
}

std::string Size(uint64_t bytes) {
  if (bytes < 10'000) return Cat(bytes, " B");
  return bytes < 10'000'000 ? Cat(bytes / 1000, " kB") : Cat(bytes / 1'000'000, " MB");
}

}  // namespace

Result<Screen> Screen::Open(std::string home) {
  setlocale(LC_CTYPE, "");
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
    return Fail("the dashboard needs a terminal", "in a script, use `safehouse requests --follow`");
  }
  if (newterm(nullptr, stdout, stdin) == nullptr) {
    return Fail(Cat("cannot draw on a terminal of type `", GetVariable("TERM"), "`"),
                "set TERM to one that this machine knows, such as xterm-256color");
  }
  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  curs_set(0);
  if (has_colors() && GetVariable("NO_COLOR").empty()) {
    start_color();
    use_default_colors();
    init_pair(kQuestion, COLOR_YELLOW, -1);
    init_pair(kDanger, COLOR_RED, -1);
    init_pair(kKey, COLOR_CYAN, -1);
  }
  return Screen(std::move(home));
}

void Screen::Close() { endwin(); }

int Screen::ReadKey() {
  const int key = getch();
  if (key == KEY_UP || key == 'k') return kUp;
  if (key == KEY_DOWN || key == 'j') return kDown;
  return key == ERR ? kNoKey : key >= KEY_MIN ? kOtherKey : key;
}

bool Screen::DrawRequest(const Board& board) const {
  const v1::AccessRequest& request = *board.request();
  const auto& all = board.overview().requests();
  const auto place =
      std::ranges::find(all, request.id(), [](auto& one) { return one.id(); }) - all.begin();
  const int64_t left =
      (request.expires_micros() - NowMicros() + kMicrosPerSecond - 1) / kMicrosPerSecond;
  Heading(all.size() == 1 ? "Request" : Cat("Request ", place + 1, " of ", all.size()),
          left > 0 ? Cat("waits for ", left, " s") : "refused for now");
  // Over several lines, since this is what the person agrees to.
  PutWrapped(DescribeRequest(request, home_),
             Attribute(request.sensitive() ? kDanger : kQuestion) | kBold, 3);
  for (const auto& [label, text] : DetailsOf(request, home_)) {
    Cell(Cat("  ", label), 9, label == "DANGER" ? Attribute(kDanger) | kBold : kDim);
    PutWrapped(text, kPlain, 3);
  }
  if (getcury(stdscr) >= LINES - 2) {
    erase();
    move(0, 1);
    PutWrapped("A request waits. Make the window larger to read it.", kBold, 3);
    return false;
  }
  EndLine();
  for (const int choice : request.choices()) {
    KeyHint(kAnswerKeys.substr(static_cast<size_t>(choice), 1),
            ToLower(ChoiceLabel(static_cast<v1::Choice>(choice))),
            board.TakesAnswers(Board::Clock::now()));
  }
  EndLine();
  EndLine();
  return true;
}

void Screen::DrawSessions(const Board& board, int rows) const {
  const auto& sessions = board.overview().sessions();
  Heading(sessions.empty() ? "Sessions" : Counted(static_cast<size_t>(sessions.size()), "session"));
  if (sessions.empty())
    return Put("None is running. Start one with `safehouse run -- claude`.", kDim);
  int selected = 0;
  while (selected < sessions.size() - 1 && &sessions[selected] != board.session()) ++selected;
  const int first = std::max(0, selected - rows + 1);
  const int width = std::max((COLS - 40) / 2, 12);
  for (int i = first; i < std::min(sessions.size(), first + rows); ++i) {
    const v1::SessionSummary& summary = sessions[i].summary();
    const v1::SessionStarted& started = summary.started();
    const int style = &sessions[i] == board.session() ? static_cast<int>(A_REVERSE) : kPlain;
    Strings command(started.command().begin(), started.command().end());
    if (!command.empty()) command[0] = BaseName(command[0]);
    const uint32_t denials = summary.listed().refusals();
    Put(style == kPlain ? "  " : "> ", style);
    Cell(Printable(started.id().substr(0, 6)), 6, style);
    Cell(Printable(AbbreviateHome(started.workdir(), home_)), width, style);
    Cell(Printable(Join(command, " ")), width, style);
    Cell(ShortTime(summary.started_micros()).substr(0, 10), 10, style);
    Cell(denials == 0 ? "" : Cat(denials, summary.listed().more() ? "+" : "", " refused"), 12,
         style);
    EndLine();
  }
  EndLine();
}

void Screen::DrawActivity(const v1::RunningSession& session) const {
  std::vector<v1::HostTraffic> hosts(session.traffic().begin(), session.traffic().end());
  std::ranges::stable_sort(hosts, std::greater(), [](auto& host) { return host.connections(); });
  const int host_rows = std::min({static_cast<int>(hosts.size()), kHostRows, RowsLeft() / 2 - 2});
  const int denial_rows = RowsLeft() - 1 - (host_rows > 0 ? host_rows + 2 : 0);
  if (denial_rows < 1) return;
  Heading("Refused");
  const auto& denials = session.denials();
  for (int i = std::max(0, denials.size() - denial_rows); i < denials.size(); ++i) {
    const v1::Denial& denial = denials[i].denial();
    const std::string& target = denial.target();
    Cell(ShortTime(denials[i].time_micros()).substr(0, 10), 8, kDim);
    Cell(Printable(denial.process()), 12);
    Cell(denial.reported_change() ? "changed"
         : denial.trial()         ? "trial"
                                  : std::string(OperationName(denial.operation())),
         7, Attribute(denial.sensitive() ? kDanger : kQuestion));
    Put(Printable(Cat(target.starts_with('/') ? AbbreviateHome(target, home_) : target,
                      denial.count() > 1 ? Cat("  x", denial.count()) : "")));
    EndLine();
  }
  if (denials.empty()) {
    Put("Nothing.", kDim);
    EndLine();
  }
  if (host_rows < 1) return;
  EndLine();
  Heading("Hosts");
  for (const v1::HostTraffic& host : std::span(hosts).first(static_cast<size_t>(host_rows))) {
    Cell(Printable(host.host()), std::max(COLS - 48, 12));
    Cell(Counted(host.connections(), "connection"), 16, kDim);
    Put(Cat(Size(host.bytes_sent()), " out, ", Size(host.bytes_received()), " in"), kDim);
    EndLine();
  }
}

void Screen::Draw(Board& board) const {
  erase();
  move(0, 1);
  Put("Safehouse", kBold);
  if (board.request() == nullptr) Put("   Nothing waits for you.", kDim);
  EndLine();
  board.request_fits = board.request() == nullptr || DrawRequest(board);
  if (RowsLeft() > 1) DrawSessions(board, std::max(RowsLeft() / 3, 1));
  if (board.session() != nullptr) DrawActivity(*board.session());
  if (RowsLeft() >= 0) {
    move(LINES - kFooterRows, 1);
    clrtobot();
    Put(Printable(board.message), kBold);
    move(LINES - 1, 1);
    if (board.overview().sessions_size() > 1) KeyHint("j/k", "session");
    if (board.overview().requests_size() > 1) KeyHint("tab", "next request");
    if (!board.LatestFix().empty()) KeyHint("g", "grant a refusal");
    if (board.session() != nullptr) KeyHint("x", "stop");
    KeyHint("q", "quit");
  }
  refresh();
}

}  // namespace safehouse::dashboard
