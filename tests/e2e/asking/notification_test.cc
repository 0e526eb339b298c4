#include "cli/requests/notification.h"

#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

TEST(Dialog, TakesItsTextAsArgumentsAndHasNoDefaultButton) {
  v1::AccessRequest request;
  request.set_kind(v1::AccessRequest::READ);
  request.set_process("-e");
  request.set_target(R"(/srv/" & (do shell script "id") & ")");
  request.set_next_launch(true);
  for (const v1::Choice choice : {v1::CHOICE_PROJECT, v1::CHOICE_USER, v1::CHOICE_NO})
    request.add_choices(choice);
  const Strings command =
      NotificationCommand(NotificationKind::kAppleScript, request, "/Users/ann");
  ASSERT_EQ(command.size(), 6U);
  EXPECT_THAT(command[2],
              testing::AllOf(Not(HasSubstr("shell script")), Not(HasSubstr("default button"))));
  EXPECT_THAT(command[3],
              testing::AllOf(testing::StartsWith("Asking: -e wants to read " + request.target()),
                             HasSubstr("applies from the next launch")));
  EXPECT_EQ(command[4], "This project|No|Always");
  EXPECT_EQ(command[5], "project|no|user");
}

}  // namespace
}  // namespace safehouse::test
