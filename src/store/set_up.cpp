// Apart from the writers, so that slurmctld does not link it.

#include <cstdio>

#include "store/directory/data_file.h"
#include "store/elastic/mappings.h"
#include "store/writer.h"

namespace gpuidx {
namespace {

struct IndexReport {
  size_t files = 0;
  size_t indexed = 0;
  uint64_t damaged_lines = 0;
  Strings losses;
};

directory::DataFile without_label(const directory::DataFile& file) {
  const std::string label =
      directory::node_label(std::string(directory::labelled_node(file.path())));
  std::string path = file.path();
  path.erase(path.rfind(label), label.size());
  remove_file(directory::index_path(file.path()));
  if (std::rename(file.path().c_str(), path.c_str()) != 0) fail_errno("rename", file.path());
  return {file.kind(), path};
}

// An index is the only evidence of a loss, so only `rebuild` gives that up.
void index_file(directory::DataFile file, bool rebuild, IndexReport& report) {
  const std::string loss = file.loss_in({});
  const bool keeps_index = !loss.empty() && (!rebuild || file.is_compressed());
  if (!loss.empty()) {
    report.losses.push_back(keeps_index ? loss
                                        : "accepted the loss of records from " + file.path());
    if (!keeps_index && !file.exists()) remove_file(directory::index_path(file.path()));
  }
  if (!file.exists()) return;
  ++report.files;
  if (!keeps_index && file.belies_its_label()) file = without_label(file);
  if (!keeps_index && (rebuild || !file.has_whole_index())) {
    file.rebuild_index();
    ++report.indexed;
  }
  report.damaged_lines += file.summary().damaged_lines;
}

Strings set_up_directory(const StoreOptions& options, bool rebuild) {
  const directory::StoreRoot root(options);
  root.make(directory::kind_directory(options.location, Kind::kRun));
  IndexReport report;
  for (const Kind kind : all_kinds()) {
    const std::string folder = directory::kind_directory(options.location, kind);
    for (const std::string& month : directory::list_months(folder)) {
      for (const std::string& path : directory::list_data_files(folder + "/" + month)) {
        index_file(directory::DataFile(kind, path), rebuild, report);
      }
    }
  }
  Strings steps{fmt::format("directory {}: ready", options.location),
                fmt::format("index: made for {} of {} files", report.indexed, report.files)};
  if (report.damaged_lines != 0) {
    steps.push_back(fmt::format("damaged lines, left out of answers: {}", report.damaged_lines));
  }
  steps.insert(steps.end(), report.losses.begin(), report.losses.end());
  return steps;
}

}  // namespace

Strings Writer::set_up(bool rebuild) const {
  if (options_.is_directory()) return set_up_directory(options_, rebuild);
  elastic::Client client(options_);
  return {elastic::map_job_index(client), elastic::install_template(client, true)};
}

}  // namespace gpuidx
