#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/kibana/objects.h"
#include "spool/spool.h"
#include "store/elastic/address.h"
#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kRebuildBatch = 1000;

// Returns the number of runs gone through.
size_t rebuild_gpu_documents(Reader& store, Writer& writer) {
  std::vector<Record> batch;
  size_t done = 0;
  size_t refused = 0;
  std::string reason;
  const auto flush = [&] {
    for (const Receipt& receipt : writer.write_gpu_documents(batch)) {
      if (receipt.verdict == Receipt::kStored) continue;
      ++refused;
      reason = receipt.reason;
    }
    done += batch.size();
    batch.clear();
    if (isatty(STDERR_FILENO) != 0) std::fprintf(stderr, "%zu runs\r", done);
  };
  store.runs({}, Detail::kBrief, [&](const Run& run) {
    batch.emplace_back().run = run;
    if (batch.size() == kRebuildBatch) flush();
  });
  flush();
  writer.make_searchable();
  if (refused > 0)
    fail("the GPU documents of {} of {} runs were refused: {}", refused, done, reason);
  return done;
}

int print_kibana_objects(const Arguments& arguments) {
  if (arguments.has("rebuild")) fail("--kibana only prints; run --rebuild by itself");
  const std::string scope = lower(arguments.value("kibana").value_or(""));
  if (!scope.empty() && scope != "all")
    fail("--kibana takes 'all' or nothing, and prints; add > FILE");
  std::string job_index;
  if (scope.empty()) {
    const StoreOptions store = read_site(arguments).store;
    if (store.is_directory()) fail("Kibana reads a search server, and this store is a directory");
    job_index = elastic::parse_address(store.location).job_index;
  }
  fmt::print("{}", kibana::saved_objects(job_index));
  return 0;
}

int run_setup(const Arguments& arguments) {
  if (arguments.has("kibana")) return print_kibana_objects(arguments);
  SiteConfig site = read_site(arguments);
  close_store_if_private(site);
  const auto writer = open_writer(site.store);
  const bool rebuild = arguments.has("rebuild");
  int status = 0;
  try {
    for (const std::string& step : writer->set_up(rebuild)) fmt::print("{}\n", printable(step));
  } catch (const Error& error) {
    // A role that may not manage mappings can still write GPU documents.
    if (!rebuild || !writer->keeps_gpu_documents()) throw;
    warn(error.what());
    status = 1;
  }
  if (!rebuild) return status;
  if (writer->keeps_gpu_documents()) {
    fmt::print("the GPU documents of {} runs are complete\n",
               rebuild_gpu_documents(*open_reader(site.store, warn), *writer));
  }
  if (access(site.spool.c_str(), W_OK) == 0) spool::Spool(site.spool).lost_gpu_documents().clear();
  return status;
}

const Registration kSetupCommand({
    "setup",
    "install templates and mappings; rebuild what derives from job records",
    "",
    {{"setup", "optional, and safe to repeat"},
     {"setup --rebuild", "add missing GPU documents, or index a directory anew"},
     {"setup --kibana >gpuidx.ndjson", "this store's dashboard, to import into Kibana"}},
    store_options() +
        Options{{"rebuild", "", nullptr, "also rebuild what derives from job records"},
                {"kibana", "", "[all]",
                 "only print Kibana's saved objects for this store, or for all"}},
    run_setup,
});

}  // namespace
}  // namespace gpuidx::cli
