
#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/sender_health.h"
#include "delivery/queue_sender.h"
#include "query/delivery_health.h"
#include "store/editor.h"

namespace gpuidx::cli {
namespace {

std::vector<spool::Rejection> rejections_of(const Arguments& arguments, const SiteConfig& site) {
  if (const auto spool = visible_spool(arguments, site)) return spool->set_aside().list();
  fail("the spool cannot be read from here; run this on the controller, or give --spool");
}

int show_health(const Arguments& arguments) {
  std::vector<Health> clusters;
  AgeLimits limits;
  try {
    limits.warning = static_cast<Time>(arguments.number("warning"));
    limits.critical = static_cast<Time>(arguments.number("critical"));
    const SiteConfig site = read_site(arguments);
    clusters = gather_health(site, visible_spool(arguments, site), read_clusters(arguments));
  } catch (const Error& error) {
    clusters = {Health::without_sender(Level::kUnknown, error.what())};
  }
  const Time current = now();
  Health overall;
  for (Health& health : clusters) {
    if (health.has_status) judge(health, limits, current);
    overall.add_problem(health.level, "");
  }
  Strings texts;
  const auto spell = arguments.has("json") ? health_to_json : health_to_text;
  for (const Health& health : clusters) texts.push_back(spell(health, current));
  if (arguments.has("prometheus")) {
    fmt::print("{}", health_to_prometheus(clusters, current));
  } else if (arguments.has("json")) {
    print_json_array(texts);
  } else {
    fmt::print("{}", join(texts, ""));
  }
  return static_cast<int>(overall.level);
}

std::optional<int64_t> job_of(const spool::Rejection& rejection) {
  try {
    return json::integer(json::parse(rejection.record), "jobid");
  } catch (const Error&) {
    return std::nullopt;  // that may be why it is here
  }
}

std::string rejection_to_json(const spool::Rejection& rejection) {
  json::Builder out;
  out.object().integer_if("jobid", job_of(rejection)).time_if("time", rejection.time);
  out.text("file", rejection.path).text("reason", rejection.reason);
  return out.text("record", rejection.record).finish();
}

Fields rejection_fields(const spool::Rejection& each) {
  const auto job = job_of(each);
  return {{{"JobID"}, job ? std::to_string(*job) : ""},
          {{"Time"}, format_local_time(each.time)},
          {{"File"}, each.path},
          {{"Reason"}, each.reason}};
}

Receipt send_again(const spool::Rejection& rejection, Writer& writer, OwnerNames& names,
                   const std::optional<ForgottenPeople>& forgotten) {
  std::vector<Record> records;
  try {
    records.push_back(finish_record(rejection.record, names));
    if (forgotten) records[0] = forgotten->erased(std::move(records[0]));
  } catch (const Error& error) {
    return {Receipt::kRejected, error.what()};
  }
  std::string gpu_fault;
  const Receipt receipt = write_with_gpu_documents(writer, records, gpu_fault).at(0);
  return gpu_fault.empty() ? receipt : Receipt{Receipt::kRetry, gpu_fault};
}

int replay(const Arguments& arguments) {
  const SiteConfig site = read_site(arguments);
  const std::vector<spool::Rejection> rejections = rejections_of(arguments, site);
  const auto writer = open_writer(site.store);
  std::optional<ForgottenPeople> forgotten;
  try {
    if (!rejections.empty()) forgotten.emplace(*open_reader(site.store, warn));
  } catch (const Error& error) {
    // The plugin's role may be one that only writes.
    warn(fmt::format("cannot tell whom gpuidx forget has removed; run it again afterwards: {}",
                     error.what()));
  }
  OwnerNames names;
  size_t stored = 0;
  for (const spool::Rejection& rejection : rejections) {
    const Receipt receipt = send_again(rejection, *writer, names, forgotten);
    if (receipt.verdict == Receipt::kStored) {
      remove_file(rejection.path);
      ++stored;
    } else {
      warn(rejection.path + ": " + receipt.reason);
    }
  }
  writer->make_searchable();
  fmt::print("{} stored, {} still set aside\n", stored, rejections.size() - stored);
  return stored == rejections.size() ? 0 : 1;
}

int run_status(const Arguments& arguments) {
  if (arguments.has("replay")) return replay(arguments);
  if (!arguments.has("set-aside")) return show_health(arguments);
  Table table(arguments, headings_of(rejection_fields({})));
  table.print(rejections_of(arguments, read_site(arguments)), rejection_fields, rejection_to_json);
  return 0;
}

const Registration kStatusCommand({
    "status",
    "is delivery healthy",
    "",
    {{"status", "backlog, last error, records set aside"},
     {"status --prometheus", "for node_exporter's textfile collector"},
     {"status --set-aside", "which records the store rejected, and why"},
     {"status --replay", "send them again, once the cause is mended"}},
    store_options() +
        Options{
            {"clusters", "M", "LIST", "only these clusters (default: all)"},
            {"spool", "", "DIR", "the spool (default: the plugin's, by slurm.conf)"},
            {"warning",
             "",
             "SECONDS",
             "warn once a record has waited this long",
             "300",
             {0, 365 * kDay}},
            {"critical", "", "SECONDS", "the same for critical", "3600", {0, 365 * kDay}},
            {"json", "", nullptr, "print one array of objects"},
            {"prometheus", "", nullptr, "print Prometheus's text format"},
            {"set-aside", "", nullptr, "list the records that the store rejected"},
            {"replay", "", nullptr, "send those again"},
        },
    run_status,
    "Exit status: 0 ok, 1 warning, 2 critical, 3 unknown.",
});

}  // namespace
}  // namespace gpuidx::cli
