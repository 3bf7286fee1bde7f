// The table of roles in doc/reference/roles.md against the requests that each program really makes.

#include <map>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "record/census.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Each is "server, scope: privilege".
using Privileges = std::set<std::string>;

void grant(Privileges& to, const std::string& scope, const Strings& elasticsearch,
           const Strings& opensearch) {
  for (const auto& name : elasticsearch)
    to.insert(fmt::format("Elasticsearch, {}: {}", scope, name));
  for (const auto& name : opensearch) to.insert(fmt::format("OpenSearch, {}: {}", scope, name));
}

std::string scope_of(const Request& request) {
  if (request.is_for_job_index()) return "job index";
  for (const std::string prefix : {"gpuidx-gpus-", "gpuidx-usage-", "gpuidx-steps-"}) {
    if (starts_with(request.target, "/" + prefix)) return prefix + "*";
  }
  return request.target.substr(1, request.target.find('/', 1) - 1);
}

// What the makers' documentation asks for a request.
void add_needs(Privileges& needs, const Request& request) {
  const std::string scope = scope_of(request);
  const auto has = [&](const char* part) { return request.target.find(part) != std::string::npos; };
  if (request.is_bulk()) {
    grant(needs, "cluster", {}, {"indices:data/write/bulk"});
    for (const std::string& line : lines_of(request.body)) {
      const auto is = [&](const std::string& action) {
        return starts_with(line, "{\"" + action + "\":{");
      };
      if (is("create"))
        grant(needs, scope, {"create_doc", "auto_configure"}, {"index", "create_index"});
      if (is("index")) grant(needs, scope, {"index", "auto_configure"}, {"index", "create_index"});
      if (is("delete")) grant(needs, scope, {"delete"}, {"index", "delete"});
    }
  } else if (has("/_search/scroll")) {
    grant(needs, "cluster", {},
          {request.method == "DELETE" ? "indices:data/read/scroll/clear"
                                      : "indices:data/read/scroll"});
  } else if (has("/_search") || has("/_mget") || (request.method == "GET" && has("/_doc/"))) {
    grant(needs, scope, {"read"}, {"read"});
    // A longer answer would go on to the next page.
    if (has("scroll=")) grant(needs, "cluster", {}, {"indices:data/read/scroll"});
    if (has("/_mget")) grant(needs, "cluster", {}, {"indices:data/read/mget"});
  } else if (has("/_refresh")) {
    grant(needs, scope, {"maintenance"}, {"indices:admin/refresh*"});
  } else if (has("/_alias")) {
    grant(needs, scope, {"view_index_metadata"}, {"indices:admin/aliases/get"});
  } else if (has("/_index_template/")) {
    grant(needs, "cluster", {"manage_index_templates"}, {"cluster_manage_index_templates"});
  } else if (request.method == "PUT") {
    grant(needs, scope, {"manage"}, {"manage"});
  } else {
    needs.insert("unknown request: " + request.method + " " + request.target);
  }
}

Privileges documented(const std::string& role) {
  Privileges privileges;
  for (std::string line : lines_of(read_file(source_path("doc/reference/roles.md")).value_or(""))) {
    line.erase(std::remove(line.begin(), line.end(), '`'), line.end());
    const auto cells = split(line, '|');
    if (cells.size() != 6 || !contains(split_list(cells[1]), role)) continue;
    for (const std::string& scope : split_list(cells[2])) {
      grant(privileges, scope, split_list(cells[3]), split_list(cells[4]));
    }
  }
  require(!privileges.empty(), "the table lacks " + role);
  return privileges;
}

// One program's way to the store. Only setup may manage indices: the others try, and must do
// without.
class Role {
 public:
  Role(std::string name, const std::string& index)
      : name_(std::move(name)), url_(proxy_.url_for(index)) {
    proxy_.set_rule([this](const Request& request) {
      if (request.method == "PUT" && name_ != "setup") return Answer{403, "{}"};
      Answer answer = Proxy::forward(request);
      const std::lock_guard lock(mutex_);
      add_needs(needs_, request);
      return answer;
    });
  }

  const std::string& url() const { return url_; }

  void run(const std::string& command) const {
    const Result result = gpuidx(command + " --store " + url_);
    require(result.status == 0, command + ": " + result.err);
  }

  // Waits for a daemon to get round to everything.
  void require_as_documented() {
    const Privileges table = documented(name_);
    Strings differences;
    const auto covers_table = [&] {
      const std::lock_guard lock(mutex_);
      differences.clear();
      std::set_symmetric_difference(needs_.begin(), needs_.end(), table.begin(), table.end(),
                                    std::back_inserter(differences));
      return std::includes(needs_.begin(), needs_.end(), table.begin(), table.end());
    };
    try {
      wait_until("all are used", covers_table);
    } catch (const Error&) {
      // The differences say more.
    }
    require(differences.empty(),
            name_ + ": either needed or documented, not both: " + show(differences));
  }

 private:
  std::mutex mutex_;
  Privileges needs_;
  const std::string name_;
  Proxy proxy_;
  const std::string url_;
};

}  // namespace

Test(store_roles, the_daemons_and_the_census_need_what_the_manual_grants) {
  const std::string index = new_index_url();
  Role plugin("plugin", index);
  Role collector("gpuidx-node", index);
  Role census("census", index);
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4);
  cluster.set("JobCompLoc", plugin.url());
  cluster.act("steps");
  cluster.up();
  cluster.submit("");  // so that the job index exists
  output_of(fmt::format("{} {} n1 --store {}", source_path("test/sandbox/collector"),
                        cluster.path(), collector.url()));
  const std::string job = cluster.start_job("--gres=gpu:1");
  wait_until("the job is measured", [&] {
    return cluster
               .run(fmt::format(
                   "gpuidx usage -j {} --json --store {} | jq -e 'any(.sampled_seconds > 0)'", job,
                   index))
               .status == 0;
  });
  cluster.output_of("gpuidx census --store " + census.url());
  cluster.release(job);
  cluster.wait_until_no_jobs();
  // Or the test's own questions would pass for the plugin's.
  cluster.output_of("sed -i 's|^JobCompLoc=.*|JobCompLoc=" + index + "|' $SLURM_CONF");
  cluster.wait_until_delivered();
  for (Role* role : {&plugin, &collector, &census}) role->require_as_documented();
}

Test(stored_roles, the_commands_need_what_the_manual_grants) {
  const std::string index = new_index_url();
  Role setup("setup", index);
  Role importer("import", index);
  Role reader("reader", index);
  setup.run("setup");

  const Run run = make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0");
  Run copy = make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:1");
  copy.source = "sacct";
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = 1;
  usage.username = "ada";
  usage.gpu = {"n1", 0};
  usage.start = run.start;
  usage.end = run.end;
  const Scratch scratch;
  Run total = make_run(2, kMarchFirst, kMarchFirst + kHour, "n1:1");
  total.source = "sacct";
  total.gpu_alloc = allocation_from_tres("gres/gpu=1");
  importer.run("import " +
               scratch.write("copy", to_record(copy).json + "\n" + to_record(total).json + "\n"));
  const Strings lines{
      to_record(run).json,
      to_record(usage).json,
      R"({"kind":"step","cluster":"lab","jobid":1,"username":"ada","step_id":"0","node":"n1","@start":"2026-03-01T00:00:00","@end":"2026-03-01T00:01:00"})",
      R"({"kind":"health","cluster":"lab","gpu_id":"n1_gpu0","event":"slowdown","@start":"2026-03-01T00:00:00"})",
      to_record(Capacity{"lab", "n1", kMarchFirst, false, {{"a100", 2}}}).json,
      to_record(CensusSeries{"lab", kMarchFirst, kMarchFirst + kDay, 300}).json,
      ""};
  importer.run("import " + scratch.write("export", join(lines, "\n")));

  setup.run("setup --rebuild");
  for (const char* command :
       {"jobs -j 1", "jobs -j 1.0", "who n1 --at 2026-03-01T00:30", "usage -j 1", "export",
        "report --by gpu --no-usage -S 2026-03-01 -E 2026-03-02"}) {
    reader.run(command);
  }
  store_records(index, {to_latest_record(usage)});
  Role pruner("prune", index);
  pruner.run("forget -u ada --act");
  pruner.run("prune --before now --act");
  for (Role* role : {&setup, &importer, &reader, &pruner}) role->require_as_documented();
}

}  // namespace gpuidx::test
