// Notifications and the bridges, on a real X server with a bus and a notification server.
#include "tests/e2e/asking/person.h"

namespace safehouse::test {
namespace {

using testing::EndsWith;

class OnDesktop : public WorldTest {
 protected:
  void SetUp() override {
    if (world.Host("hash Xvfb dbus-daemon dunst notify-send xclip").status != 0) {
      GTEST_SKIP() << "needs xvfb, dbus-daemon, dunst, libnotify-bin and xclip";
    }
    if (const std::string why = WhyUnavailable(Setting::kUserWithFuse); !why.empty())
      GTEST_SKIP() << why;
    // Otherwise Xvfb would leave this behind as the test account's.
    if (mkdir("/tmp/.X11-unix", 0) == 0) chmod("/tmp/.X11-unix", 01777);
    person.Start("exec Xvfb -displayfd 1 -noreset -nolisten tcp -nolisten unix >display");
    world.environment["DISPLAY"] = Cat(":", Trim(person.Await("display", "\n")));
    // The user's browser.
    world.Write("~/tools/xdg-open", "#!/bin/sh\necho \"$*$LD_LIBRARY_PATH\" >>~/project/opened\n",
                0755);
    world.environment["PATH"].insert(0, world.Path("~/tools:"));
    world.Write("~/lib/a.txt", "first\n");
  }

  void StartNotificationServer() {
    person.Start("exec dbus-daemon --session --print-address --address=unix:abstract=$HOME >bus");
    world.environment["DBUS_SESSION_BUS_ADDRESS"] = Trim(person.Await("bus", "\n"));
    // Dunst offers a notification's buttons through a menu program.
    world.Write("~/tools/menu", "#!/bin/sh\ngrep 'This session'\n", 0755);
    world.Write("dunstrc", Cat("[global]\ndmenu = ", world.Path("~/tools/menu"), "\n"));
    person.Start("exec stdbuf -oL dunst -config dunstrc -print >shown");
    ASSERT_TRUE(Eventually([&] {
      return world
                 .Host(
                     "dbus-send --session --print-reply --dest=org.freedesktop.DBus / "
                     "org.freedesktop.DBus.GetNameOwner string:org.freedesktop.Notifications")
                 .status == 0;
    }));
    world.Write("~/.config/safehouse/policy.toml", "[ask]\nnotify = true\nseconds = 600\n");
  }

  void Copy(const std::string& type, const std::string& bytes) {
    world.Write("~/copied", bytes);
    person.Start(Cat("exec xclip -quiet -selection clipboard -t ", type, " ~/copied"));
    ASSERT_TRUE(Eventually(
        [&] { return world.Host("xclip -o -selection clipboard -t " + type).out == bytes; }));
  }

  Person person{world};
};

TEST_F(OnDesktop, ANotificationsButtonAnswersAndItsWordsStayText) {
  StartNotificationServer();
  person.StartSession(
      "out",
      R"(await go; safehouse ask read ~/lib --reason '<b>a</b> & \n' >/dev/null; cat ~/lib/a.txt)");
  person.AwaitPresence(Answerer::kNotifier);
  world.Write("go", "");
  EXPECT_THAT(person.Await("shown", "it says"), HasSubstr(R"("&lt;b&gt;a&lt;/b&gt; &amp; \n")"));
  // A click in the first moment is ignored, so the person may have to click again.
  EXPECT_TRUE(Eventually([&] { return world.Host("dunstctl context; grep done out").status == 0; },
                         std::chrono::milliseconds(700)));
  EXPECT_EQ(world.Read("out"), "first\ndone\n");
  EXPECT_THAT(person.Record().back(), EndsWith("/lib session"));
}

TEST_F(OnDesktop, ANotificationGoesWhenItIsAnsweredElsewhere) {
  StartNotificationServer();
  person.StartSession("out", "await go; cat ~/lib/a.txt");
  person.AwaitPresence(Answerer::kNotifier);
  world.Write("go", "");
  const auto shows = [&](const char* count) {
    return world.Host("dunstctl count displayed").out == count;
  };
  ASSERT_TRUE(Eventually([&] { return shows("1\n"); }));
  person.Answer("session");
  EXPECT_TRUE(Eventually([&] { return shows("0\n"); }));
  EXPECT_EQ(person.Await("out"), "first\ndone\n");
}

TEST_F(OnDesktop, NothingWaitsForANotificationThatCannotBeShown) {
  world.environment["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + world.Path("~/no-bus");
  world.Write("~/.config/safehouse/policy.toml", "[ask]\nnotify = true\nseconds = 600\n");
  person.StartSession("out", "await go; cat ~/lib/a.txt");
  person.AwaitPresence(Answerer::kNotifier);
  world.Write("go", "");
  EXPECT_THAT(person.Await("out"), EndsWith("Permission denied\ndone\n"));
}

TEST_F(OnDesktop, SetupOffersNotificationsOnce) {
  for (int run = 0; run < 2; ++run) ASSERT_TRUE(Succeeded(world.Host("cd; safehouse setup --yes")));
  EXPECT_EQ(world.Setup("grep -c '^notify = true' ~/.config/safehouse/policy.toml"), "1\n");
}

TEST_F(OnDesktop, AUrlIsRefusedUntilAFeatureOrAnAnswerOpensIt) {
  EXPECT_TRUE(Exited(world.Confined("xdg-open https://example.test/"), 1, "feature open-urls"));
  EXPECT_EQ(world.Query({"denials"}).at(0)["feature"], "open-urls");
  world.environment["LD_LIBRARY_PATH"] = world.project;
  person.Follow();
  person.StartSession("out", "$BROWSER 'https://example.test/?q=ä'");
  EXPECT_EQ(person.Answer("project")["target"], "https://example.test/?q=%c3%a4");
  EXPECT_EQ(person.Await("opened", "\n"), "https://example.test/?q=%c3%a4\n");
  EXPECT_THAT(world.Read(".safehouse.toml"), HasSubstr("open-urls"));
}

TEST_F(OnDesktop, OnlyLoginPagesAndOwnPortsOpenAtOnce) {
  world.Write("serve.py", R"(import socket, subprocess, sys, time
server = socket.create_server(("127.0.0.1", 0))
url = f"http://localhost:{server.getsockname()[1]}/"
print(url, flush=True)
sys.exit(subprocess.call(["xdg-open", url])) if sys.argv[1:] else time.sleep(600)
)");
  const Strings options{"--enable", "open-urls,codex"};
  const ProcessOutput own = world.Confined("python3 serve.py open", options);
  ASSERT_TRUE(Succeeded(own));
  person.Await("opened", own.out);
  const std::string login =
      "https://auth.openai.com/oauth/authorize?redirect_uri=http://localhost:1455";
  EXPECT_TRUE(Succeeded(world.Confined("xdg-open " + login, options)));
  person.Start("exec python3 serve.py >others");
  for (const std::string& url : {person.Await("others", "\n"), Cat("https://example.test/")}) {
    EXPECT_TRUE(Exited(world.Confined("xdg-open " + url, options), 1, "a URL can carry data out"));
  }
  EXPECT_TRUE(
      Exited(world.Confined("xdg-open serve.py", options), 1, "only an http or https page"));
  EXPECT_EQ(person.Await("opened", login + "\n"), Cat(own.out, login, "\n"));
}

TEST_F(OnDesktop, NoSessionChoosesTheBrowser) {
  // On PATH are a link out of the project, another session's project, and a link into that.
  world.Write("~/elsewhere/xdg-open", "#!/bin/sh\necho planted >>~/project/opened\n", 0755);
  world.Setup(R"(ln -s ~/elsewhere linked; cp -r ~/elsewhere ~/'an other'; mkdir ~/stowed
      ln -s ~/'an other'/xdg-open ~/stowed; cd ~/'an other'; safehouse run -- true)");
  for (const char* folder : {"linked", "~/an other", "~/stowed"})
    world.environment["PATH"].insert(0, world.Path(folder) + ":");
  const std::string login = "https://github.com/login/device";
  ASSERT_TRUE(
      Succeeded(world.Confined("$BROWSER " + login, {"--enable", "open-urls,copilot-cli"})));
  EXPECT_EQ(person.Await("opened", "\n"), login + "\n");
}

TEST_F(OnDesktop, TheClipboardGivesImagesTakesTextAndNeverGivesText) {
  const std::string image = "\x89PNG\r\n\x1a\n pixels";
  const std::string paste = "xclip -selection clipboard -t image/png -o";
  const Strings options{"--enable", "paste-images"};
  Copy("image/png", image);
  EXPECT_TRUE(Exited(world.Confined(paste), 1, "feature paste-images"));
  EXPECT_EQ(world.Confined(paste, options).out, image);
  EXPECT_EQ(world.Confined("wl-paste -l", options).out, "image/png\n");
  Copy("UTF8_STRING", "hunter2");
  for (const std::string& read : Strings{paste, "xclip -o -selection clipboard", "xsel -bo",
                                         "wl-paste", "/usr/bin/xclip -o -selection clipboard"}) {
    const ProcessOutput output = world.Confined(read, options);
    EXPECT_TRUE(Exited(output, 1, read.starts_with('/') ? "Can't open display" : "never read text"))
        << read;
    EXPECT_EQ(output.out, "");
  }
  ASSERT_TRUE(Succeeded(world.Confined("printf written | xclip -selection clipboard", options)));
  EXPECT_TRUE(
      Eventually([&] { return world.Host("xclip -o -selection clipboard").out == "written"; }));
}

TEST_F(OnDesktop, OnlyTextForTheClipboardReplacesIt) {
  const Strings options{"--enable", "paste-images"};
  const auto clipboard = [&] { return world.Host("xclip -o -selection clipboard").out; };
  Copy("UTF8_STRING", "kept");
  EXPECT_TRUE(Exited(world.Confined("xclip -version", options), 0, "stand-in"));
  EXPECT_TRUE(Exited(world.Confined("xsel -b </dev/null", options), 1, "no text to copy"));
  EXPECT_TRUE(Exited(world.Confined("xclip <<<primary", options), 1, "only the clipboard"));
  EXPECT_EQ(clipboard(), "kept");
  world.Write("note", "from a file");
  ASSERT_TRUE(Succeeded(world.Confined("xclip -sel c note", options)));
  EXPECT_TRUE(Eventually([&] { return clipboard() == "from a file"; }));
}

TEST_F(OnDesktop, AnAnswerOpensTheClipboard) {
  Copy("image/png", "\x89PNG\r\n\x1a\n");
  person.Follow();
  person.StartSession("out", "xclip -selection clipboard -t TARGETS -o; wl-paste --list-types");
  EXPECT_EQ(person.Answer("session")["target"], "paste-images");
  EXPECT_EQ(person.Await("out"), "image/png\nimage/png\ndone\n");
}

}  // namespace
}  // namespace safehouse::test
