#include "node/collector.h"

#include <algorithm>

#include "analysis/health/advice.h"
#include "base/error.h"
#include "base/file.h"
#include "node/processes.h"

namespace gpuidx::node {
namespace {

constexpr std::chrono::milliseconds kCardPatience{900};
// For the first answer from the cards and from slurmd, which wake the driver.
constexpr std::chrono::seconds kFirstPatience{10};
// A collector's first start cannot know whether a card was reset since an older Xid.
constexpr Time kFirstLookBack = kHour;
constexpr int kRefreshesLetGo = 10;

std::string card_name(const Observation& card, size_t position) {
  if (!card.identity) return fmt::format("the driver's card number {}", position);
  return std::string(trim(card.identity->uuid + " " + card.identity->pci_address));
}

}  // namespace

Collector::Collector(const NodeSettings& settings, CardSearch search, Devices cards)
    : settings_(settings),
      search_(std::move(search)),
      listing_(settings),
      book_(settings.node,
            {settings.jobs_directory, settings.slurmd_path("slurmdspooldir", "/var/spool/slurmd")}),
      tracker_(settings.site.cluster, settings.node, settings.period),
      report_files_(settings),
      health_(report_files_.resume(settings)),
      outbox_(settings) {
  const Time last_seen = health_.report().seen;
  earlier_xids_ = kernel_log_.take();
  drop_if(earlier_xids_, [&](const LoggedXid& each) {
    return each.time <= (last_seen != 0 ? last_seen : now() - kFirstLookBack);
  });
  poller_.add(std::move(cards));
  listing_.current(now(), kFirstPatience);
  round_.time = now();
  round_.cards = poller_.poll(kFirstPatience);
  add_logged_xids();
}

void Collector::run_round(Time time) {
  round_.time = time;
  poller_.add(search_.find_new(time));
  const bool is_refresh = std::abs(time - published_at_) >= settings_.refresh;
  const std::vector<Observation> before =
      std::exchange(round_.cards, poller_.poll(kCardPatience, is_refresh));
  const Listing& listing = listing_.current(time, std::chrono::seconds(0));
  std::vector<std::optional<Identity>> identities;
  for (const Observation& card : round_.cards) identities.push_back(card.identity);
  round_.placements = place_gpus(listing, identities, search_.partitions());
  add_logged_xids();
  report_cards(before);
  try {
    round_.holds = book_.current(listing.allows_sharing);
    holds_fault_.clear();
  } catch (const Error& error) {
    round_.holds.clear();
    holds_fault_.raise(error.what());
  }
  find_users();
  take_exits();
  workers_.forget_old(time);
  report_placements();
  steps_.advance(round_);
  for (const Usage& closed : tracker_.advance(round_)) outbox_.send(to_record(closed));
  for (const HealthEvent& event : health_.advance(round_)) outbox_.send(to_record(event));
  choose_cards_to_let_go();
  if (health_.take_news() || is_refresh) report_files_.save(health_.report());
  if (!is_refresh) return;
  outbox_.publish(tracker_.open_stretches(), health_.report());
  published_at_ = time;
}

void Collector::finish() {
  for (const HealthEvent& event : health_.finish()) outbox_.send(to_record(event));
  report_files_.save(health_.report());
  outbox_.finish(tracker_.open_stretches(), health_.report());
}

// After the cards were asked, so that an Xid is here no later than NVML has it.
void Collector::add_logged_xids() {
  std::vector<LoggedXid> logged = kernel_log_.take();
  for (size_t position = 0; position < round_.cards.size(); ++position) {
    Observation& card = round_.cards[position];
    if (!card.identity) continue;
    const std::string& address = card.identity->pci_address;
    const auto take_its_own = [&](std::vector<LoggedXid>& from) {
      const auto first =
          std::stable_partition(from.begin(), from.end(),
                                [&](const LoggedXid& each) { return each.pci_address != address; });
      std::vector<LoggedXid> own(first, from.end());
      from.erase(first, from.end());
      return own;
    };
    const auto is_its_place = [&](const Placement& each) { return each.card == position; };
    if (std::any_of(round_.placements.begin(), round_.placements.end(), is_its_place)) {
      card.logged = take_its_own(logged);
      card.earlier = take_its_own(earlier_xids_);
      card.xids = xid_mergers_[position].merge(card.xids, card.logged, round_.time);
    } else {
      for (const uint32_t xid : card.xids) keep_for_later({address, xid, round_.time});
    }
  }
  for (const LoggedXid& each : logged) keep_for_later(each);
}

// Only the last of each number, as a card that Slurm does not have waits for ever.
void Collector::keep_for_later(const LoggedXid& xid) {
  const auto kept = std::find_if(
      earlier_xids_.rbegin(), earlier_xids_.rend(),
      [&](const auto& each) { return each.pci_address == xid.pci_address && each.xid == xid.xid; });
  if (kept == earlier_xids_.rend()) return earlier_xids_.push_back(xid);
  kept->time = xid.time;
  if (xid.pid) kept->pid = xid.pid;
  if (kept->detail != "fatal" && !xid.detail.empty()) kept->detail = xid.detail;
}

void Collector::find_users() {
  decltype(job_by_pid_) job_by_pid;
  round_.users.clear();
  for (size_t card = 0; card < round_.cards.size(); ++card) {
    const std::optional<Reading>& reading = round_.cards[card].reading;
    if (!reading) continue;
    for (const auto& [pid, bytes] : reading->processes) {
      const auto known = job_by_pid_.find(pid);
      const auto job = known != job_by_pid_.end() ? known->second : job_of_process("/proc", pid);
      job_by_pid[pid] = job;
      if (!job) continue;
      round_.users.emplace(*job, card);
      for (uint32_t index = 0; index < round_.placements.size(); ++index) {
        const Placement& placement = round_.placements[index];
        if (placement.card == card && !placement.is_partition)
          workers_.note_process(pid, *job, index, bytes, round_.time);
      }
    }
  }
  job_by_pid_ = std::move(job_by_pid);
}

bool Collector::may_be_reset(uint32_t index) const {
  if (is_marked_drained(parent_of(settings_.jobs_directory), {settings_.node, index})) return true;
  const std::vector<HealthEvent>& open = health_.report().open;
  return std::none_of(round_.holds.begin(), round_.holds.end(),
                      [&](const Hold& hold) { return contains(hold.gpus, index); }) &&
         std::any_of(open.begin(), open.end(), [&](const HealthEvent& event) {
           return event.gpu.index == index &&
                  health::meaning_of(event).action == health::Action::kReset;
         });
}

// A card that is open cannot be reset. One that was let go is read again now and then, which shows
// whether it has been.
void Collector::choose_cards_to_let_go() {
  std::map<size_t, bool> is_spare;  // in all of its parts
  for (uint32_t index = 0; index < round_.placements.size(); ++index) {
    if (const std::optional<size_t> card = round_.placements[index].card)
      is_spare.try_emplace(*card, true).first->second &= may_be_reset(index);
  }
  std::set<size_t> positions;
  for (const auto& [card, is_it] : is_spare) {
    const Observation& seen = round_.cards[card];
    if (seen.reading) read_at_[card] = round_.time;
    const bool is_due =
        std::abs(round_.time - read_at_[card]) >= kRefreshesLetGo * settings_.refresh;
    if (is_it && !is_due && (seen.reading || seen.is_let_go)) positions.insert(card);
  }
  poller_.let_go(positions);
}

void Collector::take_exits() {
  for (const ProcessExit& exit : exits_.take()) workers_.note_exit(exit);
  if (exits_.has_overflowed()) workers_.note_loss(round_.time);
}

void Collector::report_cards(const std::vector<Observation>& before) {
  for (size_t position = 0; position < round_.cards.size(); ++position) {
    const Observation& card = round_.cards[position];
    const std::string name = card_name(card, position);
    for (const uint32_t xid : std::set(card.xids.begin(), card.xids.end())) {
      const bool is_repeat = position < before.size() && contains(before[position].xids, xid);
      if (!is_repeat) log(fmt::format("Xid {} on {}", xid, name));
    }
    FaultLog& fault =
        card_faults_.try_emplace(name, log_any, "cannot read " + name, name + " answers again")
            .first->second;
    if (card.reading) {
      fault.clear();
    } else if (!card.is_let_go) {
      fault.raise(card.trouble);
    }
  }
}

void Collector::report_placements() {
  for (uint32_t index = 0; index < round_.placements.size(); ++index) {
    const Placement& placement = round_.placements[index];
    const Gpu gpu{settings_.node, index};
    std::string text = fmt::format("unsure which card {} is: {}", gpu.label(), placement.doubt);
    if (placement.card) {
      const Observation& card = round_.cards[*placement.card];
      const Identity identity = card.identity.value_or(Identity());
      text = fmt::format("{} is {}{} ({})", gpu.label(), placement.is_partition ? "part of " : "",
                         placement.device_file, card_name(card, *placement.card));
      outbox_.note({settings_.site.cluster, gpu, round_.time, "node", identity.uuid,
                    identity.pci_address, placement.device_file, identity.serial,
                    identity.part_number, identity.vbios, identity.driver, identity.model,
                    identity.checks});
    }
    if (std::exchange(placement_texts_[index], text) != text) log(text);
  }
}

}  // namespace gpuidx::node
