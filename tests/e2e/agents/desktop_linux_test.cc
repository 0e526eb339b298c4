#include "tests/e2e/agents/workbench.h"

namespace safehouse::test {
namespace {

class Desktop : public Workbench {
 protected:
  bool HasAll(const std::string& programs) const {
    return world.Host("hash " + programs).status == 0;
  }
};

TEST_P(Desktop, GuiOpensARealWindow) {
  if (!HasAll("xvfb-run xauth xmessage xwininfo"))
    GTEST_SKIP() << "needs xvfb, xauth and x11-utils";
  // Otherwise Xvfb would leave this behind as the test account's.
  if (mkdir("/tmp/.X11-unix", 0) == 0) chmod("/tmp/.X11-unix", 01777);
  world.Write("show.sh", R"(
    safehouse run -- xmessage -timeout 1 closed 2>&1 | grep -o "Can't open display"
    safehouse run --enable gui -- xmessage -title confined -timeout 600 hello &
    for _ in $(seq 600); do
      xwininfo -name confined 2>/dev/null | grep -o IsViewable && break
      kill -0 $! && sleep 0.1 || break
    done
    kill $!; wait)");
  // X servers find a free display by lock files in /tmp, which tests running at once share.
  // Without -noreset, one drops a client that connects just as the last one leaves.
  const ProcessOutput output =
      world.Host(Cat("xvfb-run -s -noreset -a -n ", 100 + getpid() % 800, " bash show.sh"));
  EXPECT_EQ(output.out, "Can't open display\nIsViewable\n") << output;
  EXPECT_THAT(world.Query({"denials", "--session", "last"}), IsEmpty());
}

TEST_P(Desktop, HeadlessChromiumRendersAPage) {
  if (!HasAll("chromium")) GTEST_SKIP() << "chromium is not installed";
  world.Write("page.html", "<body><script>document.write('sum ' + 6 * 7)</script>");
  world.Write("~/.config/chromium/Default/Cookies", "session-cookie");
  const ProcessOutput output = world.Confined(
      "chromium --headless --no-sandbox --disable-gpu --no-first-run "
      "--disable-background-networking "
      "--disable-component-update --user-data-dir=/tmp/profile --dump-dom page.html",
      {"--enable=chromium-headless"});
  EXPECT_THAT(output.out, HasSubstr("sum 42")) << output;
  EXPECT_THAT(Denials(), IsEmpty());
  EXPECT_TRUE(Refused(
      world.Confined("cat ~/.config/chromium/Default/Cookies", {"--enable=chromium-headless"}),
      EACCES));
}

AS_EACH_USER(Desktop);

}  // namespace
}  // namespace safehouse::test
