#include "store/elastic/address.h"

#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

elastic::Credentials credentials_in(const std::string& content) {
  const Scratch scratch;
  StoreOptions options;
  options.credentials_file = scratch.write("secret", content);
  return elastic::read_credentials(options);
}

}  // namespace

Test(credentials, a_comment_is_no_part_of_a_value) {
  const std::pair<const char*, const char*> cases[] = {
      {"s3cret # since May", "s3cret"},
      {"s3cret\t#a=\"b\"\r", "s3cret"},
      {"#s3#cret", "#s3#cret"},
      {"two words", "two words"},
      {R"("s3 #cret")", "s3 #cret"},
      {R"( "s3 #cret"  # the "new" one)", "s3 #cret"},
      {R"("s3cret # unclosed)", R"("s3cret)"},
  };
  for (const auto& [written, password] : cases) {
    const auto read =
        credentials_in(fmt::format(" # x\nuser=slurm # writer\npassword={}\n", written));
    require_equal(Strings{read.user, read.password}, {"slurm", password});
  }
  require_equal(credentials_in("api_key=a2V5== # expires in May").api_key, "a2V5==");
}

Test(credentials, a_user_needs_a_password) {
  for (const std::string line : {"", "password", "password=", "password= # to do", "#password=x"}) {
    require_error([&] { credentials_in("user=slurm\n" + line); }, "no password");
  }
  require_error([&] { credentials_in("user=slurm:s3cret"); }, "no password");
}

}  // namespace gpuidx::test
