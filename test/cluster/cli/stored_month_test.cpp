// A month with known answers. What is expected is added up here, a minute at a time.

#include <map>
#include <random>
#include <regex>

#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr Window kWholeMarch{kMarchFirst, kMarchFirst + 31 * kDay};
constexpr Window kFebruary{kMarchFirst - 28 * kDay, kMarchFirst};
constexpr const char* kRates =
    "\xef\xbb\xbf# a GPU hour\r\n\r\nA100 = 2.50\r\ndefault=0.7 # the rest\r\nCurrency=EUR\r\n";

struct Made {
  Run run;
  std::map<std::string, std::string> keys;  // by JSON key
  Time wait = 0;
  bool is_measured = false;
  bool is_metered = false;
  int percent = 0;
  Time idle_first = 0;

  int load_at(Time time) const { return time < run.start + idle_first ? 0 : percent; }
};

// All times are whole minutes. Some runs reach over the ends of the months.
std::vector<Made> two_months() {
  std::mt19937 random(16);
  std::vector<Made> all;
  for (uint32_t job = 1; job <= 240; ++job) {
    const Time start = kFebruary.from + Time{job} * 6 * kHour - Time(random() % 300) * kMinute;
    const Time end = start + Time(10 + random() % 600) * kMinute;
    Made& made = all.emplace_back(
        Made{make_run(job, start, end, Strings{"n1:0", "n1:1-2", "n1:3,n2:0"}[job % 3]), {}});
    const std::string user = Strings{"ada", "bo", "cy", "di"}[random() % 4];
    made.keys = {{"username", user},
                 {"groupname", user < "c" ? "lab1" : "lab2"},
                 {"wc_key", job % 5 == 0 ? "grant" : "own"},
                 {"account", user == "ada"  ? "retina"
                             : user == "bo" ? "cortex"
                                            : "speech"},
                 {"parent_account", user < "c" ? "vision" : "root"}};
    Run& run = made.run;
    run.username = user;
    run.groupname = made.keys["groupname"];
    run.account = made.keys["account"];
    for (GpuHold& hold : run.gpu_alloc.value()) hold.type = hold.node == "n1" ? "a100" : "v100";
    made.wait = random() % 5000;
    run.submit = start - made.wait - 99;
    run.carried = {
        {"@eligible", json::quote(format_utc(start - made.wait))},
        {"wc_key", json::quote((job % 2 == 0 ? "*" : "") + made.keys["wc_key"])},
        {"parent_accounts",
         json::quote(fmt::format("/root{0}/{1}/{1}", user < "c" ? "/vision" : "", run.account))}};
    made.is_measured = job % 7 != 0;
    made.is_metered = job % 4 != 0;
    made.percent = user == "di" ? 7 : 40 + static_cast<int>(random() % 60);
    made.idle_first = Time(random() % 8) * kMinute;
  }
  return all;
}

void store_month(const std::string& store, const std::vector<Made>& all) {
  std::vector<Record> records;
  for (const Made& made : all) {
    const Run& run = made.run;
    records.push_back(to_record(run));
    // In every tenth job the collector missed the Epilog, and went on for a while.
    const Time watched = run.end + (run.jobid % 10 == 1 ? 30 * kMinute : 0);
    for (const Gpu& gpu : distinct_gpus(run.holds())) {
      for (Time from = run.start; made.is_measured && from < watched; from += kHour) {
        Usage usage{
            "lab", run.jobid, run.username, gpu, "", from, std::min(watched, from + kHour), 0,
            0,     0};
        usage.timeline_step = kMinute;
        const auto length = static_cast<double>(usage.end - from);
        for (Time minute = from; minute < usage.end; minute += kMinute) {
          usage.util_timeline.push_back(static_cast<int8_t>(made.load_at(minute)));
          usage.idle_seconds.value() += made.load_at(minute) == 0 ? 60 : 0;
          usage.util_mean.value() += made.load_at(minute) * 60 / length;
        }
        usage.sampled_seconds = length;
        if (made.is_metered) usage.energy_joules = 250 * length;
        records.push_back(to_record(usage));
      }
    }
  }
  store_records(store, records);
}

using Expected = std::map<std::string, double>;

Expected expected(const std::vector<Made>& all, const Window& window, const std::string& key,
                  const std::string& group) {
  Expected sums;
  std::vector<double> waits;
  for (const Made& made : all) {
    const double before = sums["gpu_seconds"];
    const double watts = made.is_metered ? 250 : 0;
    for (const GpuHold& hold : made.run.holds()) {
      if ((key == "gpu_type" ? hold.type : made.keys.at(key)) != group) continue;
      const double seconds = 60.0 * hold.gpus();
      const double price = hold.type == "a100" ? 2.5 : 0.7;
      for (Time time = std::max(made.run.start, window.from);
           time < std::min(made.run.end, window.to); time += kMinute) {
        sums["gpu_seconds"] += seconds;
        sums["cost"] += seconds / 3600 * price;
        if (!made.is_measured) continue;
        sums[made.load_at(time) == 0 ? "unused_seconds" : "used_seconds"] += seconds;
        sums["util_mean"] += seconds * made.load_at(time);
        sums["energy_joules"] += watts * seconds;
      }
    }
    if (sums["gpu_seconds"] == before) continue;
    ++sums["runs"];
    if (made.run.start >= window.from) waits.push_back(made.wait);
  }
  std::sort(waits.begin(), waits.end());
  sums["wait_median_seconds"] = (waits.at((waits.size() - 1) / 2) + waits.at(waits.size() / 2)) / 2;
  const double measured = sums["used_seconds"] + sums["unused_seconds"];
  sums["util_mean"] /= measured;
  sums["util_coverage"] = measured / sums["gpu_seconds"];
  sums["energy_coverage"] = sums["energy_joules"] / 250 / sums["gpu_seconds"];
  return sums;
}

void require_figures(const json::Value& row, const Expected& figures) {
  for (const auto& [key, value] : figures) {
    const double given = json::number(row, key).value_or(-1);
    require(std::abs(given - value) < (key == "energy_joules" ? 1 : 0.002),
            fmt::format("{} should be {} in {}", key, value, json::serialize(row)));
  }
}

using AskStore = std::function<Result(const std::string&)>;

void check_figures(const std::vector<Made>& all, const AskStore& ask) {
  for (const auto& [key, groups] : std::map<std::string, size_t>{{"username", 4},
                                                                 {"groupname", 2},
                                                                 {"wc_key", 2},
                                                                 {"parent_account", 2},
                                                                 {"gpu_type", 2}}) {
    const json::Document rows =
        json::parse(ask("report --period 2026-03 --compare --rates RATES --json --by " + key).out);
    require_equal(rows.Size(), groups);
    for (const json::Value& row : rows.GetArray()) {
      require_figures(row, expected(all, kWholeMarch, key, json::text(row, key)));
      require_figures(row["previous"], expected(all, kFebruary, key, json::text(row, key)));
      require_equal(json::text(row, "currency"), "EUR");
    }
  }
  const json::Document idle = json::parse(ask("idle --by user -S 2026-03 -E 2026-04 --json").out);
  require_equal(idle.Size(), 4);
  for (const json::Value& row : idle.GetArray()) {
    Expected sums = expected(all, kWholeMarch, "username", json::text(row, "username"));
    require_figures(row, {{"runs", sums["runs"]},
                          {"gpu_seconds", sums["gpu_seconds"]},
                          {"idle_seconds", sums["unused_seconds"]},
                          {"sampled_seconds", sums["used_seconds"] + sums["unused_seconds"]}});
  }
}

void check_cost_adds_up(const AskStore& ask) {
  const auto millionths = [&](const std::string& arguments) {
    return ask("report --rates RATES -nP -o Cost " + arguments +
               R"( | awk '{ sum += sprintf("%.0f", $1 * 1e6) } END { printf "%.0f\n", sum }')")
        .out;
  };
  const std::string both = "-S 2026-02 -E 2026-04 --by ";
  const std::string whole = millionths(both + "cluster");
  for (const char* by : {"user,day", "gpu", "type,month"})
    require_equal(millionths(both + by), whole);
  require_equal(
      std::stoll(millionths("--period 2026-02")) + std::stoll(millionths("--period 2026-03")),
      std::stoll(whole));
}

void check_words(const AskStore& ask) {
  const std::string march = "report --period 2026-03 ";
  const Result parent = ask(march + "-A vision -nP");
  require_equal(parent.out, "");
  require_contains(parent.err, "--sub-accounts takes in cortex, retina");
  require_equal(ask(march + "-A vision --sub-accounts -nP").out, ask(march + "-u ada,bo -nP").out);
  require_equal(ask(march + "--tres gres/gpu:v100 -nP -o Type").out, "v100\n");
  require_equal(ask(march + "--tres gres/gpu -P").out, ask(march + "-P").out);
  require_contains(ask(march + "--tres cpu").err, "ask sreport");

  require_equal(ask(march + "--by user -P | head -1").out,
                "User|Allocated|Active|HeldIdle|Unmeasured\n");
  require_equal(
      ask(march + "--by user -u di | awk 'NR == 2 { print $3, $4, $6 } NR == 4 { print $6 }'").out,
      "Active HeldIdle MeanUtil\n7%\n");
  require_equal(ask("idle --by user -u di -S 2026-03 -E 2026-04 --csv --numbers -n -o Held").out,
                ask(march + "-u di --by user -t seconds -nP -o Allocated").out);
  const std::string page = ask(march + "--rates RATES --html").out;
  for (const char* part : {"How full were the GPUs?", "busy on average", "Beside the period before",
                           " EUR", "Half of the runs started within"}) {
    require(page.find(part) < page.find("GPUs held, on average"),
            std::string(part) + " does not open the page");
  }
  require_contains(page, "<p>March 2026. ");
  require(!std::regex_search(page, std::regex(R"(\d\dT\d\d|\d{4}\.\d\d EUR)")),
          "a time or a sum is hard to read");
}

}  // namespace

Test(stored_month, every_figure_is_the_sum_of_its_minutes) {
  const Scratch scratch;
  const std::string rates = scratch.write("rates", kRates);
  const std::vector<Made> all = two_months();
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_month(store, all);
    const AskStore ask = [&](std::string arguments) {
      if (const size_t at = arguments.find("RATES"); at != std::string::npos)
        arguments.replace(at, 5, rates);
      return gpuidx("--store " + store + " " + arguments);
    };
    check_figures(all, ask);
    check_cost_adds_up(ask);
    check_words(ask);
  }
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"a100=2,50", "like 2.50"},
                                          {"a100=-1", "like 2.50"},
                                          {"a100=1\nA100=2", "two prices"},
                                          {"currency=EUR", "no line like"}}) {
    require_contains(
        gpuidx("report --store " + scratch.path("store") + " --rates " + scratch.write("bad", text))
            .err,
        cause);
  }
}

}  // namespace gpuidx::test
