// Who may read a directory store while Slurm's privacy is not known, and afterwards.

#include "store/directory/store_root.h"

#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

// The store's mode after a writer has come that knows, or does not know, whether it may be open.
std::string mode_after_writer(const std::string& path, std::optional<bool> may_be_open) {
  StoreOptions options;
  options.location = path;
  options.world_readable = may_be_open;
  options.awaits_privacy = !may_be_open;
  const directory::StoreRoot root(options);
  return output_of("stat -c %a " + path);
}

}  // namespace

Test(store_root, a_new_store_is_closed_until_it_is_known_to_be_public) {
  const Scratch scratch;
  const std::string open = scratch.path("open");
  require_equal(mode_after_writer(open, std::nullopt), "700");
  require_equal(mode_after_writer(open, true), "755");
  require_equal(mode_after_writer(open, std::nullopt), "755");

  // What was private once is opened by nobody but an administrator.
  const std::string closed = scratch.path("closed");
  mode_after_writer(closed, std::nullopt);
  require_equal(mode_after_writer(closed, false), "700");
  require_equal(mode_after_writer(closed, true), "700");
}

Test(store_root, closing_for_now_gives_back_what_it_took_unless_an_administrator_chose_since) {
  const Scratch scratch;
  const auto modes = [&](const std::string& before, const std::string& meanwhile) {
    StoreOptions options;
    options.location = scratch.path(before + "-" + meanwhile);
    output_of("mkdir -m " + before + " " + options.location);
    directory::StoreRoot(options).close_for_now();
    const std::string closed = output_of("stat -c %a " + options.location);
    if (!meanwhile.empty()) output_of("chmod " + meanwhile + " " + options.location);
    return closed + " " + mode_after_writer(options.location, true);
  };
  require_equal(modes("2775", ""), "2770 2775");
  require_equal(modes("750", ""), "750 750");
  require_equal(modes("755", "700"), "750 700");
}

}  // namespace gpuidx::test
