#include <random>

#include "base/error.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "record/erasure.h"
#include "store/editor.h"

namespace gpuidx::cli {
namespace {

// Runs tell which ids are the person's, and the action keeps the label, so they go last.
constexpr Kind kPersonalKinds[] = {Kind::kUsage,  Kind::kLatestUsage, Kind::kStep,
                                   Kind::kHolder, Kind::kRun,         Kind::kAction};

// `accounts` gets those that bear the person's name.
Erasure find_person(Reader& store, const std::string& user, NameSet& accounts) {
  Erasure person{"", {user}, {}};
  RunFilter theirs;
  for (size_t known = 0; known < person.names.size();) {
    known = person.names.size();
    theirs.users = person.names;
    store.runs(theirs, Detail::kBrief, [&](const Run& run) {
      const std::string id = run.user_id ? std::to_string(*run.user_id) : "";
      // An id may have passed to someone else, whose name then stands beside it.
      const bool is_nameless = run.username.empty() || run.username == id;
      if (!is_nameless && run.username != user && id != user) return;
      for (const std::string& name : {run.username, id}) {
        if (!name.empty()) person.names.insert(name);
      }
      if (run.username.empty()) person.run_ids.insert(run.run_id);
      if (person.names.count(run.account) != 0) accounts.insert(run.account);
    });
  }
  return person;
}

// That of a forget which was stopped, or else one from which nothing can be worked out.
std::string label_for(Reader& store, const NameSet& names) {
  for (const Action& earlier : read_all(store, Kind::kAction, {"all"}, action_from_json)) {
    if (earlier.action == "forget" && names.count(earlier.username) != 0) return earlier.label;
  }
  std::random_device random;
  return fmt::format("{}{:06x}{:06x}", kForgotten, random() >> 8, random() >> 8);
}

int run_forget(const Arguments& arguments) {
  const Strings users = arguments.list("user");
  if (users.size() != 1) fail("forget needs one user's name or id, as in -u ada");
  if (starts_with(users[0], kForgotten)) fail("{} is a label, not a person", users[0]);
  const StoreOptions store = read_site(arguments).store;
  const auto reader = open_reader(store, warn);
  NameSet accounts;
  Erasure person = find_person(*reader, users[0], accounts);
  person.label = label_for(*reader, person.names);

  const auto erase = [&](bool acts) {
    std::vector<std::pair<Kind, uint64_t>> counts;
    for (const Kind kind : kPersonalKinds) {
      const auto change = [&](const json::Value& record) {
        return kind == Kind::kRun ? person.of_run(record) : person.of_other(record);
      };
      counts.emplace_back(
          kind, edit_records(store, {kind, kEndOfTime, person.names, change}, acts, warn));
    }
    return counts;
  };
  const auto counts = erase(false);
  const std::string who = printable(join({person.names.begin(), person.names.end()}, ", "));
  if (std::all_of(counts.begin(), counts.end(), [](auto& count) { return count.second == 0; })) {
    fmt::print("No record in {} names {}.\n", printable(store.shown()), who);
    return 0;
  }
  if (arguments.has("act")) {
    store_action(store, {"all", now(), "forget", 0, {}, person.label, {}, users[0]});
    erase(true);
  }
  fmt::print("{} {} by a random label in {}:\n",
             arguments.has("act") ? "Replaced" : "This would replace", who,
             printable(store.shown()));
  print_kind_counts(counts);
  for (const std::string& account : accounts) {
    fmt::print("The account {} keeps its name, so that its totals stay.\n", printable(account));
  }
  fmt::print("{}\n", arguments.has("act")
                         ? "Run it again if any of their jobs has yet to end or to be delivered."
                         : kOnlyAPlan);
  return 0;
}

const Registration kForget({
    "forget",
    "take a person out of the store, and keep the totals",
    "",
    {{"forget -u ada", "which records name ada"},
     {"forget -u ada --act", "replace her by a label"}},
    Options{{"user|uid", "u", "USER", "the person's name or id"}, kActOption} + store_options(),
    run_forget,
    "Names, ids, groups and all free text go, in every cluster of the store. Accounts, times, "
    "GPUs\n"
    "and outcomes stay. Writers may run meanwhile, and if it is stopped, run it again.",
});

}  // namespace
}  // namespace gpuidx::cli
