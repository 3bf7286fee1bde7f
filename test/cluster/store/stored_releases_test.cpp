// What earlier releases stored, against the answers that those releases gave from it. Each folder
// of test/data/releases was written by that commit's plugin, collector and census on a live
// cluster.

#include "support/check.h"
#include "support/cluster.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

std::string release_path(const std::string& relative) {
  return source_path("test/data/releases/" + relative);
}

// Each line of the file has a command, and the objects that it printed. Those may have gained keys.
// They lack what depended on the moment of asking, and one answer that was wrong: the first release
// told the owner of a card with Xid 48 that the job never used it.
void require_earlier_answers(const std::string& answers, const std::string& store) {
  const Strings commands = lines_of(output_of("jq -r .command " + answers));
  require(commands.size() >= 5, answers + " has too few questions");
  const std::string missing = R"(flatten as $now | $before[] | select(.command == $command).answer
      | map(select(. as $old | any($now[]; with_entries(select(.key | in($old))) == $old) | not))
        + if length == ($now | length) then [] else [$now] end)";
  for (const std::string& command : commands) {
    const Result result =
        gpuidx(fmt::format("{} --store {} | jq -sc --slurpfile before {} --arg command {} {}",
                           command, store, answers, shell_quote(command), shell_quote(missing)));
    require_equal(command + ": " + result.out, command + ": []\n");
  }
}

}  // namespace

Test(stored_releases, a_directory_gives_the_answers_that_its_release_gave) {
  const std::pair<std::string, std::string> stores[] = {
      {"cf506e1", source_path("test/data/format-1/store")},
      {"1617b3f", release_path("1617b3f/store")}};
  for (const auto& [release, original] : stores) {
    const Scratch scratch;
    const std::string store = scratch.path("store");
    const std::string answers = release_path(release + "/store-answers.ndjson");
    output_of(fmt::format("cp -r {} {}", shell_quote(original), store));
    require_earlier_answers(answers, store);
    require_equal(gpuidx("setup --rebuild --store " + store).status, 0);
    require_earlier_answers(answers, store);
  }
}

Test(stored_releases, an_index_gives_the_answers_that_its_release_gave) {
  // For the template of the indices that all tests share.
  require_equal(gpuidx("setup --store " + new_index_url()).status, 0);
  for (const std::string release : {"cf506e1", "1617b3f"}) {
    const std::string index = new_index_url();
    const std::string send = "curl -sSf -H 'Content-Type: application/json' --data-binary";
    output_of(fmt::format("{} @{} -XPUT {}", send, release_path(release + "/mapping.json"), index));
    require_equal(
        output_of(fmt::format("sed s/INDEX/{}/g {} | {} @- {}/_bulk?refresh | jq .errors",
                              index.substr(index.rfind('/') + 1),
                              release_path(release + "/bulk.ndjson"), send, opensearch_url())),
        "false");
    require_earlier_answers(release_path(release + "/index-answers.ndjson"), index);
  }
}

// slurmctld was killed while the records of jobs 4 and 5 waited. The GPUs are those of the Prolog.
Test(stored_releases, the_second_releases_spool_is_delivered_whole) {
  const Scratch scratch;
  DeliveryOptions options;
  options.spool = scratch.path("spool");
  options.cluster = "lab";
  options.keeps_status = true;
  options.store.location = new_index_url();
  output_of(fmt::format("cp -r {} {}", release_path("1617b3f/spool"), options.spool));
  const Delivery delivery(options, LogLines().logger());
  wait_until("both are stored",
             [&] { return query_jobs(options.store.location, "length") == "2"; });
  require_equal(
      query_jobs(options.store.location, "sort_by(.jobid) | map([.username, .state] + .gpu_ids)"),
      R"([["nobody","FAILED","n1_gpu0","n1_gpu1","n1_gpu2"],["daemon","COMPLETED","n1_gpu0"]])");
}

}  // namespace gpuidx::test
