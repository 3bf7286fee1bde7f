
#include "analysis/hangs.h"
#include "analysis/idleness.h"
#include "base/error.h"
#include "base/file.h"
#include "base/prometheus.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/sender_health.h"
#include "cli/views/drain.h"
#include "cluster/viewer.h"
#include "query/fleet.h"
#include "query/holder_map.h"
#include "query/usage_records.h"

namespace gpuidx::cli {
namespace {

using Sums = std::map<std::string, double>;

// Series that tell who uses what.
struct Labels {
  bool accounts = false;
  bool jobs = false;
};

// Sums over a part of the records would pass for those of the cluster.
void require_whole_view(Reader& store) {
  if (!store.shows_everyone()) fail("only operators see all jobs and nodes in the store");
}

// The parts fail one by one: without the store, slurmctld still tells who holds what.
class Metrics {
 public:
  Metrics(SiteConfig site, Labels labels, Time hung_after)
      : site_(std::move(site)), labels_(labels), hung_after_(hung_after) {}

  std::string text(bool with_suspects) {
    part("gpus", &Metrics::add_gpus);
    part("idle", &Metrics::add_idle);
    if (with_suspects) part("suspects", &Metrics::find_suspects);
    part("health", &Metrics::add_health);
    Gauges out;
    add_sums(out, "metrics_part_up",
             "Whether this part could be worked out; if not, its gauges are absent", "part",
             parts_);
    out.begin("metrics_timestamp_seconds", "When these were written");
    out.add({{"cluster", site_.cluster}}, now());
    return text_ + delivery() + out.text();
  }

 private:
  void part(const char* name, void (Metrics::*add)(Gauges&)) {
    try {
      Gauges out;
      (this->*add)(out);
      text_ += out.text();
      parts_[name] = 1;
    } catch (const Error& error) {
      warn(fmt::format("the metrics of {} are left out: {}", name, error.what()));
      parts_[name] = 0;
    }
  }

  void add_sums(Gauges& out, const char* name, const char* help, const char* label,
                const Sums& sums) const {
    out.begin(name, help);
    for (const auto& [key, sum] : sums) out.add({{"cluster", site_.cluster}, {label, key}}, sum);
  }

  std::unique_ptr<Reader> whole_store() const {
    auto store = open_reader(site_.store, [](const std::string& gap) { throw Error(gap); });
    require_whole_view(*store);
    return store;
  }

  void add_gpus(Gauges& out) {
    const LiveCluster& live = live_.emplace(ask_controller(site_.slurm.value()));
    if (live.hides_jobs || live.hides_nodes)
      fail("PrivateData hides them; run this as root or SlurmUser");
    std::map<std::string, Sums> by_type;
    for (const MapNode& node : make_holder_map(live).nodes) {
      for (const MapGpu& gpu : node.gpus) {
        Sums& states = by_type[gpu.type];
        states.insert({{"held", 0}, {"free", 0}, {"down", 0}, {"leaked", 0}, {"unknown", 0}});
        ++states[std::string(state_name(gpu.state == MapGpu::kInUse ? MapGpu::kHeld : gpu.state))];
        types_[{node.name, gpu.index}] = gpu.type;
        zero_by_type_[gpu.type] = 0;
      }
    }
    out.begin("gpus", "GPUs by type, and whether they are held, free, down, leaked or unknown");
    for (const auto& [type, states] : by_type) {
      for (const auto& [state, count] : states)
        out.add({{"cluster", site_.cluster}, {"gpu_type", type}, {"state", state}}, count);
    }
    Sums by_account;
    for (const Run& run : live.runs) {
      if (!run.holds().empty() && !run.is_drain())
        by_account[run.account] += gpu_weight(run.holds());
    }
    if (labels_.accounts)
      add_sums(out, "account_gpus", "GPUs that an account's jobs hold", "account", by_account);
  }

  void add_hangs(Gauges& out, const MeasuredRuns& found) const {
    Sums hung = zero_by_type_;
    Time longest = 0;
    for (const Run& run : found.runs) {
      const std::vector<HeldGpu> gpus = found.usage.gpus_of(run);
      const std::optional<Hang> hang = present_hang(hangs_of(gpus, hung_after_));
      if (!hang) continue;
      longest = std::max(longest, hang->length());
      for (const HeldGpu& held : gpus) hung[held.hold->type] += hang->has_spinning(held) ? 1 : 0;
    }
    add_sums(out, "hung_gpus", "Held GPUs that look busy, in a job that hangs", "gpu_type", hung);
    out.begin("longest_hang_seconds", "The longest time that a running job has now hung");
    out.add({{"cluster", site_.cluster}}, longest);
  }

  void add_idle(Gauges& out) {
    RunQuery query(site_, {}, RunQuery::kRunning);
    require_whole_view(query.store());
    const MeasuredRuns found = find_running(query);
    Sums idle = zero_by_type_;
    Sums unmeasured = zero_by_type_;
    Sums idle_by_account;
    Sums spell_by_job;
    double longest = 0;
    for (const Run& run : found.runs) {
      for (const HeldGpu& held : found.usage.gpus_of(run)) {
        if (!is_observed_now({held})) unmeasured[held.hold->type] += held.weight;
        const double spell = present_spell(held).seconds;
        if (spell == 0) continue;
        ++idle[held.hold->type];
        ++idle_by_account[run.account];
        spell_by_job[job_label(run)] = std::max(spell_by_job[job_label(run)], spell);
        longest = std::max(longest, spell);
      }
    }
    add_hangs(out, found);
    add_sums(out, "idle_gpus", "Held GPUs that are idle now", "gpu_type", idle);
    add_sums(out, "unmeasured_gpus", "Held GPUs without recent samples", "gpu_type", unmeasured);
    if (labels_.accounts)
      add_sums(out, "account_idle_gpus", "Those of an account's GPUs that are idle now", "account",
               idle_by_account);
    out.begin("longest_idle_seconds", "The longest time that a held GPU has now been idle");
    out.add({{"cluster", site_.cluster}}, longest);
    if (labels_.jobs)
      add_sums(out, "job_idle_seconds", "The same for each job with an idle GPU", "jobid",
               spell_by_job);
  }

  void find_suspects(Gauges& /*out*/) {
    suspects_ = usual_suspects(*whole_store(), {site_.cluster}).rows;
  }

  void add_health(Gauges& out) {
    Sums sick = zero_by_type_;
    Sums drained;
    Sums suspects;
    double silent = 0;
    out.begin("gpu_needs_action", "1 for each sick GPU that is in service, with what it needs");
    for (const health::Standing& each :
         look_at_fleet(*whole_store(), {{site_.cluster}, {}, live_, suspects_})) {
      if (each.outage && each.is_node == each.outage->is_of_node) drained[each.label()] = 1;
      if (!each.is_node && !each.problems.empty() && each.is_sick()) ++sick[types_[each.card.gpu]];
      if (each.outage) continue;
      silent += each.is_node && each.is_unheard ? 1 : 0;
      if (each.is_suspect) suspects[each.label()] = 1;
      if (!each.is_sick()) continue;
      out.add({{"cluster", site_.cluster},
               {"gpu", each.label()},
               {"action", std::string(action_name(each.action))}},
              1);
    }
    add_sums(out, "sick_gpus", "GPUs with a reported fault", "gpu_type", sick);
    add_sums(out, "out_of_service", "1 for each GPU or node that is drained", "gpu", drained);
    out.begin("silent_collectors", "Nodes in service whose collector is not heard");
    out.add({{"cluster", site_.cluster}}, silent);
    if (parts_.count("suspects") == 0 || parts_["suspects"] == 0) return;
    add_sums(out, "suspect", "1 for each GPU or node in service that makes jobs fail", "gpu",
             suspects);
    out.begin("suspects", "GPUs and nodes in service that make jobs fail");
    out.add({{"cluster", site_.cluster}}, suspects.size());
  }

  std::string delivery() const {
    auto senders = gather_health(site_, visible_spool({{}, {}}, site_), {site_.cluster});
    for (Health& health : senders) {
      health.sender.cluster = site_.cluster;
      if (health.has_status) judge(health, {}, now());
    }
    return health_to_prometheus(senders, now());
  }

  SiteConfig site_;
  Labels labels_;
  Time hung_after_;
  std::string text_;
  Sums parts_;
  Sums zero_by_type_;
  std::map<Gpu, std::string> types_;
  std::optional<LiveCluster> live_;
  std::vector<Suspicion> suspects_;
};

bool may_be_private(const SlurmConf& conf) {
  try {
    return jobs_are_private(conf);
  } catch (const Error& error) {
    warn(fmt::format("jobs count as private until slurmdbd answers: {}", error.what()));
    return true;
  }
}

int run_metrics(const Arguments& arguments) {
  const SiteConfig site = read_site(arguments);
  if (!site.slurm) fail("metrics asks slurmctld, but there is no slurm.conf on this machine");
  const auto path = arguments.value("output");
  // node_exporter shows the file to whoever asks.
  const bool is_private = path && may_be_private(*site.slurm);
  const Labels labels{!is_private || arguments.has("account-labels"), arguments.has("job-labels")};
  const std::string text =
      Metrics(site, labels, read_hung_after(arguments)).text(!arguments.has("no-suspects"));
  if (path) {
    replace_file(*path, text, is_private && (labels.accounts || labels.jobs) ? 0640 : 0644);
  } else {
    fmt::print("{}", text);
  }
  return 0;
}

const Registration kMetricsCommand({
    "metrics",
    "this cluster's GPUs now, as Prometheus text",
    "",
    {{"metrics", "held, free, idle, hung and sick GPUs; delivery; suspects"},
     {"metrics --output /var/lib/prometheus/node-exporter/gpuidx.prom", "for node_exporter"}},
    Options{
        {"output", "o", "FILE", "replace this file whole, in place of printing"},
        {"account-labels", "", nullptr, "write the series of accounts even where jobs are private"},
        {"job-labels", "", nullptr, "also a series for each job with an idle GPU"},
        kNoSuspectsOption,
        kHungAfterOption} +
        store_options(),
    run_metrics,
    "It includes what 'status --prometheus' prints. A part that fails is left out, and its\n"
    "gpuidx_metrics_part_up is 0. Where jobs are private, a file names accounts or jobs only if\n"
    "you ask for that, and then only its owner and its group may read it.",
});

}  // namespace
}  // namespace gpuidx::cli
