#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/views/drain.h"
#include "query/card_page.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kRowsOnAPage = 15;

// How a card stands by NVIDIA's criteria for a replacement.
struct Replacement {
  const char* verdict;  // met, not_met, unknown or not_applicable
  std::string reason;
};

Replacement judge_replacement(const CardPage& page) {
  const std::string& uuid = page.card.uuid;
  // AMD's are 16 hexadecimal digits.
  if (!page.card.checks.empty() && !starts_with(uuid, "GPU-"))
    return {"not_applicable", "this is not an NVIDIA card"};
  const auto damage = std::find_if(page.events.begin(), page.events.end(), health::is_lasting);
  if (damage != page.events.end()) {
    return {"met", fmt::format("{}, seen at {} UTC; NVIDIA's field diagnostic has the last word",
                               health::meaning_of(*damage).text, format_utc(damage->time))};
  }
  Strings read;
  for (const auto& [check, words] : {std::pair("row_remap_failed", "no row remapping had failed"),
                                     {"sram_limit_exceeded", "SRAM errors were within the limit"},
                                     {"pages_retired", "under 60 pages were retired"}}) {
    if (contains(page.card.checks, check)) read.emplace_back(words);
  }
  if (!contains(page.card.checks, "row_remap_failed") &&
      !contains(page.card.checks, "pages_retired"))
    return {"unknown", "no recorded event meets them, but no collector has read the card's flags"};
  return {"not_met", "when last read, " + join(read, " and ")};
}

void print_card_line(const char* heading, const std::string& text) {
  if (!text.empty()) fmt::print("  {:<13}{}\n", heading, printable(text));
}

void print_identity(const Card& card) {
  const auto or_unknown = [](const std::string& text) { return text.empty() ? "not known" : text; };
  print_card_line("Model", card.model);
  print_card_line("Serial", or_unknown(card.serial));
  print_card_line("Part number", or_unknown(card.part_number));
  print_card_line("UUID", or_unknown(card.uuid));
  print_card_line("VBIOS", or_unknown(card.vbios));
  print_card_line("Driver", or_unknown(card.driver));
}

void print_standing(const health::Standing& standing, const std::string& local_cluster) {
  if (standing.action != health::Action::kNone) {
    print_card_line("Now", fmt::format("{}: {}", action_name(standing.action), standing.cause));
  } else {
    print_card_line("Now", "no fault is reported");
  }
  print_card_line("Running", join(standing.jobs, ", "));
  if (standing.outage) return print_card_line("Service", outage_text(*standing.outage));
  if (standing.is_sick()) print_card_line("To do", std::string(action_advice(standing.action)));
  print_card_line("", drain_command(standing, local_cluster));
}

void print_verdicts(const CardPage& page, const std::string& local_cluster) {
  if (page.now) {
    print_standing(*page.now, local_cluster);
  } else {
    print_card_line("Now", "taken out");
  }
  const Replacement replacement = judge_replacement(page);
  std::string verdict = replacement.verdict;
  std::replace(verdict.begin(), verdict.end(), '_', ' ');
  print_card_line("Replacement",
                  fmt::format("NVIDIA's criteria are {}: {}", verdict, replacement.reason));
}

void print_service(const CardPage& page) {
  if (page.service.empty()) return;
  fmt::print("\nService\n");
  Table table({{"Time"}, {"GPU"}, {"Action"}, {"By"}, {"Reason"}}, "all");
  for (const Action& action : page.service)
    table.add({format_local_time(action.time), action.place(), action.action, action.username,
               action.reason});
  table.print();
}

void print_stays(const CardPage& page) {
  fmt::print("\nWhere it was\n");
  Table table({{"Cluster"}, {"GPU"}, {"PCI"}, {"From"}, {"Until"}, {"Repaired"}}, "all");
  for (const health::Stay* stay : page.stays) {
    Strings repairs;
    for (const Time time : stay->repairs) repairs.push_back(format_local_time(time));
    table.add({stay->card.cluster, stay->card.gpu.label(), stay->card.pci_address,
               format_local_time(stay->card.since),
               stay->until != 0 ? format_local_time(stay->until) : "now", join(repairs, ",")});
  }
  table.print();
  if (!page.predecessors.empty())
    fmt::print("Before it in that slot: {}\n", printable(join(page.predecessors, ", ")));
}

void print_left_out(size_t count, const char* noun) {
  if (count > 0) fmt::print("and {} more; --all lists every {}\n", count, noun);
}

// Where not all fit, the card's own faults go before those of applications.
void print_card_events(const CardPage& page, size_t most_rows) {
  if (page.events.empty()) return fmt::print("\nNo errors are recorded.\n");
  std::vector<const HealthEvent*> shown;
  for (auto each = page.events.rbegin(); each != page.events.rend(); ++each)
    shown.push_back(&*each);
  std::stable_partition(shown.begin(), shown.end(), [](const HealthEvent* event) {
    return event->event != "xid" || health::meaning_of(*event).action != health::Action::kNone;
  });
  shown.resize(std::min(shown.size(), most_rows));
  std::sort(shown.begin(), shown.end());
  fmt::print("\nErrors\n");
  Table table({{"Time"}, {"GPU"}, {"Action"}, {"Event"}}, "all");
  for (const HealthEvent* event : shown) {
    health::Meaning meaning = health::meaning_of(*event);
    if (event->xid && event->count > 1) meaning.text += fmt::format(" ({} times)", *event->count);
    if (event->pid) meaning.text += fmt::format(", in process {}", *event->pid);
    table.add({format_local_time(event->time), event->gpu.label(),
               std::string(action_name(meaning.action)), meaning.text});
  }
  table.print();
  print_left_out(page.events.size() - shown.size(), "event");
}

Fields hurt_job_fields(const health::HurtJob& job) {
  const bool is_vague = !job.has_failed && job.failed_steps == 0;
  const std::string steps = job.failed_steps > 0 ? std::to_string(job.failed_steps) : "";
  return {{{"Time"}, format_local_time(job.time)},
          {{"JobID"}, job.label},
          {{"User"}, job.username},
          {{"State"}, job.state},
          {{"FailedSteps", Column::kNumber}, is_vague ? "some" : steps},
          {{"ExitCode"}, job.exit_code},
          {{"GPUHours", Column::kNumber},
           is_vague ? "?" : Cell::amount(job.gpu_seconds / kHour, 2, "")},
          {{"AfterError"}, job.follows_error ? "yes" : ""}};
}

void print_cost(const health::Cost& cost, size_t most_rows) {
  if (cost.jobs.empty())
    return fmt::print("\nNo job failed on it, of {} recorded.\n", counted(cost.runs, "run"));
  fmt::print(
      "\nFailures on it hit {} of {} and took {:.2f} GPU hours: {} of its {} failed, and {}\n",
      counted(cost.jobs.size(), "job"), counted(cost.users.size(), "user"),
      cost.gpu_seconds / kHour, cost.failed_runs, counted(cost.runs, "run"),
      counted(cost.failed_steps, "step"));
  Table table(headings_of(hurt_job_fields({})), "all");
  const size_t first = cost.jobs.size() - std::min(cost.jobs.size(), most_rows);
  for (size_t i = first; i < cost.jobs.size(); ++i) table.add_fields(hurt_job_fields(cost.jobs[i]));
  table.print();
  print_left_out(first, "job");
  fmt::print(
      "A failure on a card is not proof that the card caused it; gpuidx suspects weighs that.\n");
}

void add_card_events(json::Builder& out, const CardPage& page) {
  out.array("events");
  for (const HealthEvent& event : page.events) {
    const health::Meaning meaning = health::meaning_of(event);
    out.object().time_if("@start", event.time).text("gpu_id", event.gpu.id());
    out.text("event", event.event).integer_if("xid", event.xid).integer_if("count", event.count);
    if (event.xid) out.text("xid_kind", fault_name(meaning.fault));
    out.text_if("detail", event.detail).integer_if("pid", event.pid);
    out.text_if("ends", event.ends).text("meaning", meaning.text);
    out.text("action", action_name(meaning.action)).end();
  }
  out.end();
}

void add_card_cost(json::Builder& out, const health::Cost& cost) {
  out.integer("runs", cost.runs).integer("failed_runs", cost.failed_runs);
  out.integer("failed_steps", cost.failed_steps)
      .texts("users", {cost.users.begin(), cost.users.end()});
  out.number("failed_gpu_hours", cost.gpu_seconds / kHour).array("jobs");
  for (const health::HurtJob& job : cost.jobs) {
    out.object().text("cluster", job.cluster).integer("jobid", job.jobid);
    out.text_if("username", job.username).text_if("state", job.state);
    out.text_if("exit_code", job.exit_code).time_if("failed_at", job.time);
    if (job.failed_steps > 0) out.integer("failed_steps", job.failed_steps);
    if (job.has_failed || job.failed_steps > 0) out.number("gpu_seconds", job.gpu_seconds);
    out.boolean("after_error", job.follows_error).end();
  }
  out.end();
}

void print_card_page(const CardPage& page, const std::string& local_cluster, size_t most_rows) {
  const Card& card = page.card;
  fmt::print("{}\n", printable(fmt::format("The card {} {} of {}, as of {}",
                                           page.now ? "in" : "that was in", card.gpu.label(),
                                           card.cluster, format_local(now(), "%FT%T %Z (%z)"))));
  print_identity(card);
  print_verdicts(page, local_cluster);
  print_stays(page);
  print_service(page);
  print_card_events(page, most_rows);
  print_cost(page.cost, most_rows);
}

std::string card_page_to_json(const CardPage& page, const std::string& local_cluster) {
  const Card& card = page.card;
  json::Builder out;
  out.object().text("cluster", card.cluster).text("gpu_id", card.gpu.id());
  out.text_if("gpu_uuid", card.uuid).text_if("serial", card.serial).text_if("model", card.model);
  out.text_if("part_number", card.part_number).text_if("vbios", card.vbios);
  out.text_if("driver", card.driver).boolean("installed", page.now.has_value());
  if (page.now) {
    out.text("action", action_name(page.now->action)).text_if("cause", page.now->cause);
    add_outage(out, *page.now);
    out.text_if("drain_command", drain_command(*page.now, local_cluster));
  }
  const Replacement replacement = judge_replacement(page);
  out.text("replacement", replacement.verdict).text("replacement_reason", replacement.reason);
  out.texts("predecessors", page.predecessors).array("slots");
  for (const health::Stay* stay : page.stays) {
    out.object().text("cluster", stay->card.cluster).text("gpu_id", stay->card.gpu.id());
    out.text_if("pci_address", stay->card.pci_address).time_if("@start", stay->card.since);
    out.time_if("@end", stay->until).array("repairs");
    for (const Time time : stay->repairs) out.text(json::Builder::kItem, format_utc(time));
    out.end().end();
  }
  add_card_events(out.end(), page);
  add_card_cost(out, page.cost);
  return out.finish();
}

int run_card(const Arguments& arguments) {
  const Strings& names = arguments.operands();
  if (names.size() != 1 || trim(names[0]).empty())
    fail("name one card: by its GPU, as in n1:2, by its UUID or by its serial number");
  const SiteConfig site = read_site(arguments);
  const std::vector<CardPage> pages = find_card_pages(
      site, read_clusters(arguments), std::string(trim(names[0])), !arguments.has("no-suspects"));
  Strings objects;
  for (const CardPage& page : pages) {
    if (arguments.has("json")) {
      objects.push_back(card_page_to_json(page, site.cluster));
      continue;
    }
    if (&page != &pages.front()) fmt::print("\n");
    print_card_page(page, site.cluster, arguments.has("all") ? SIZE_MAX : kRowsOnAPage);
  }
  if (arguments.has("json")) print_json_array(objects);
  return 0;
}

const Registration kCardCommand({
    "card",
    "one card's life, for a ticket to the vendor",
    "GPU|UUID|SERIAL",
    {{"card n1:2", "the card in this slot: identity, errors, cost"},
     {"card 1322021012345", "by serial number, wherever it has been"}},
    Options{{"all", "a", nullptr, "list every event and job, not only the last 15"},
            {"clusters", "M", "LIST", "only these clusters (default: all)"},
            kNoSuspectsOption,
            {"json", "", nullptr, "print one array, with an object for the card"}} +
        store_options(),
    run_card,
    "A GPU stands for the last card that was seen there; the page names those before it.",
});

}  // namespace
}  // namespace gpuidx::cli
