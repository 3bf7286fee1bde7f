
#include <random>

#include "base/error.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/sender_health.h"
#include "query/coverage.h"
#include "record/erasure.h"
#include "record/run_json.h"
#include "store/directory/as_owner.h"
#include "store/editor.h"

namespace gpuidx::cli {
namespace {

// The records that the store has rejected, which wait beside the spool for `status --replay`.
class RejectedRecords {
 public:
  RejectedRecords(const Arguments& arguments, const SiteConfig& site) {
    if (const auto spool = visible_spool(arguments, site))
      rejections_ = files_.emplace(spool->set_aside()).list();
  }

  bool are_in_reach() const { return files_.has_value(); }

  void runs(const RunVisitor& visit) const {
    for (const spool::Rejection& rejection : rejections_) {
      try {
        visit(brief_run_from_json(json::parse(rejection.record)));
      } catch (const Error&) {
        continue;  // that may be why it is here; erase() looks at it all the same
      }
    }
  }

  EditCount erase(const Erasure& person, bool acts) const {
    EditCount count;
    if (!files_) return count;
    const directory::AsOwner as_owner(files_->directory());
    for (const spool::Rejection& rejection : rejections_) {
      std::optional<std::string> text;
      try {
        text = person.of(json::parse(rejection.record));
      } catch (const Error&) {
        if (!mentions(rejection.record, person.names)) continue;
        ++count.unreadable;
        if (!acts) warn(rejection.path + " cannot be read; edit or delete it by hand");
      }
      count.changed += text ? 1 : 0;
      if (!text || !acts) continue;
      // The store's reason may quote the record.
      files_->add(*text, "gpuidx forget has changed it since; try gpuidx status --replay");
      remove_file(rejection.path);
    }
    return count;
  }

 private:
  std::optional<spool::SetAside> files_;
  std::vector<spool::Rejection> rejections_;
};

// `accounts` gets those that bear the person's name.
Erasure find_person(Reader& store, const RejectedRecords& rejected, const std::string& user,
                    NameSet& accounts) {
  Erasure person{"", {user}, {}};
  RunFilter theirs;
  const RunVisitor learn = [&](const Run& run) {
    const std::string id = run.user_id ? std::to_string(*run.user_id) : "";
    // An id may have passed to someone else, whose name then stands beside it.
    const bool is_nameless = run.username.empty() || run.username == id;
    if (!theirs.matches(run) || (!is_nameless && run.username != user && id != user)) return;
    for (const std::string& name : {run.username, id}) {
      if (!name.empty()) person.names.insert(name);
    }
    if (run.username.empty()) person.run_ids.insert(run.run_id);
    if (person.names.count(run.account) != 0) accounts.insert(run.account);
  };
  while (theirs.users.size() < person.names.size()) {
    theirs.users = person.names;
    store.runs(theirs, Detail::kBrief, learn);
    rejected.runs(learn);
  }
  return person;
}

// That of an earlier forget of the person, or else one from which nothing can be worked out.
std::string label_for(Editor& store, const NameSet& names) {
  // An id alone does not tell, where there is a name: it may have passed to someone else.
  const bool has_name =
      std::any_of(names.begin(), names.end(), [](auto& name) { return !to_uint32(name); });
  std::random_device random;
  std::string label = fmt::format("{}{:06x}{:06x}", kForgotten, random() >> 8, random() >> 8);
  const auto recall = [&](const json::Value& record) {
    if (json::text(record, "action") != "forget") return std::nullopt;
    const Action earlier = action_from_json(record);
    for (const std::string& name : names) {
      if (has_erased(earlier, has_name && to_uint32(name) ? any_name_of(name) : name)) {
        label = earlier.label;
      }
    }
    return std::nullopt;
  };
  store.run({Kind::kAction, recall}, false);
  return label;
}

Action action_for(const Erasure& person, const std::string& user) {
  Action action{"all", now(), "forget"};
  action.label = person.label;
  for (const std::string& name : person.names)
    action.digests.push_back(name_digest(person.label, name));
  if (to_uint32(user)) action.digests.push_back(name_digest(person.label, any_name_of(user)));
  return action;
}

Tally erase_everywhere(Editor& store, const RejectedRecords& rejected, const Erasure& person,
                       bool acts) {
  Tally tally;
  const auto change = [&](const json::Value& record) { return person.of(record); };
  const auto erase = [&](Kind kind) {
    tally.add(kind_name(kind), store.run({kind, change, kEndOfTime, person.names}, acts));
  };
  for (const Kind kind : kinds_with(kNamesPeople)) {
    if (kind != Kind::kRun) erase(kind);
  }
  // Runs tell which ids are the person's, so they go last.
  tally.add("set-aside", rejected.erase(person, acts));
  erase(Kind::kRun);
  return tally;
}

void tell_of_undelivered(Reader& store, const SiteConfig& site, const RejectedRecords& rejected) {
  for (const DeliveryStatus& sender : read_delivery_statuses(store, {})) {
    const std::string cluster = printable(sender.cluster);
    if (sender.set_aside > 0 && (!rejected.are_in_reach() || sender.cluster != site.cluster)) {
      fmt::print("The controller of {} has set records aside; run this there too.\n", cluster);
    }
    if (sender.backlog + sender.gpu_backlog > 0) {
      fmt::print("Records of {} wait to be delivered; run this again once they are.\n", cluster);
    }
  }
}

int run_forget(const Arguments& arguments) {
  const Strings users = arguments.list("user");
  if (users.size() != 1) fail("forget needs one user's name or id, as in -u ada");
  if (starts_with(users[0], kForgotten)) fail("{} is a label, not a person", users[0]);
  const bool acts = arguments.has("act");
  const SiteConfig site = read_site(arguments);
  const RejectedRecords rejected(arguments, site);
  const auto reader = open_reader(site.store, warn);
  NameSet accounts;
  Erasure person = find_person(*reader, rejected, users[0], accounts);
  const auto editor = open_editor(site.store, warn);
  person.label = label_for(*editor, person.names);

  Tally tally = erase_everywhere(*editor, rejected, person, false);
  if (acts) {
    // Also if no record names them, since an import may bring some.
    editor->begin(to_record(action_for(person, users[0])));
    tally = erase_everywhere(*editor, rejected, person, true);
  }
  const std::string who = printable(join({person.names.begin(), person.names.end()}, ", "));
  const std::string store = printable(site.store.shown());
  if (tally.total.changed > 0) {
    fmt::print("{} {} by a random label in {}:\n{}", acts ? "Replaced" : "This would replace", who,
               store, tally.lines);
  } else if (tally.total.unreadable == 0) {
    fmt::print("No record in {} names {}.\n", store, who);
  }
  for (const std::string& account : accounts) {
    fmt::print("The account {} keeps its name, so that its totals stay.\n", printable(account));
  }
  tell_of_undelivered(*reader, site, rejected);
  if (tally.total.changed > 0) {
    fmt::print("{}\n", acts ? "Run it again if any of their jobs has yet to end." : kOnlyAPlan);
  }
  if (tally.total.unreadable > 0) {
    fail("{} that cannot be read may still name {}; see above for where",
         counted(tally.total.unreadable, "record"), who);
  }
  return 0;
}

const Registration kForget({
    "forget",
    "take a person out of the store, and keep the totals",
    "",
    {{"forget -u ada", "which records name ada"},
     {"forget -u ada --act", "replace her by a label"}},
    Options{{"user|uid", "u", "USER", "the person's name or id"},
            kActOption,
            {"spool", "", "DIR", "whose set-aside records to change too (default: the plugin's)"}} +
        store_options(),
    run_forget,
    "Names, ids, groups and all free text go, in every cluster of the store. Accounts, times,\n"
    "GPUs and outcomes stay. A later import of their earlier jobs gets the same label. Writers "
    "may\n"
    "run meanwhile, and if it is stopped, run it again.",
});

}  // namespace
}  // namespace gpuidx::cli
