#include "cli/site.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

void warn_of_gaps_in(const Mark& mark, const Window& window) {
  const bool is_stale = now() - mark.seen > kMarkMaxAge;
  const bool is_behind =
      mark.backlog > 0 && (mark.failing || now() - mark.oldest_waiting > kMinute);
  if ((is_stale || is_behind) && window.to > mark.delivered_through) {
    warn(fmt::format("the store is behind: runs of {} that ended after {} may be missing ({})",
                     mark.cluster, format_local_time(mark.delivered_through),
                     is_stale ? "its sender has not reported since " + format_local_time(mark.seen)
                              : fmt::format("{} wait to be sent", mark.backlog)));
  }
  // A window without a start asks for whatever there is.
  if (window.from != 0 && window.from < mark.recording_since) {
    warn(
        fmt::format("GPU indices of {} are recorded since {}; runs that ended earlier show only "
                    "if imported",
                    mark.cluster, format_local_time(mark.recording_since)));
  }
  const int64_t missing = mark.set_aside + (mark.last_dropped >= window.from ? mark.dropped : 0);
  if (missing > 0) {
    warn(fmt::format("{} records of {} were set aside or lost; see gpuidx status", missing,
                     mark.cluster));
  }
}

}  // namespace

Options store_options() {
  return {{"store", "", "STORE",
           "a URL or directory (default: GPUIDX_STORE, gpuidx.conf, slurm.conf)"}};
}

SiteConfig read_site(const Arguments& arguments) {
  return load_site_config(arguments.value("store"));
}

std::unique_ptr<Reader> open_store(const SiteConfig& site) { return open_reader(site.store, warn); }

std::vector<Mark> read_marks(Reader& store, const NameSet& clusters) {
  RecordFilter filter;
  filter.clusters = clusters;
  std::vector<Mark> marks;
  store.records(Kind::kMark, filter,
                [&](const json::Value& record) { marks.push_back(mark_from_json(record)); });
  std::sort(marks.begin(), marks.end(),
            [](const Mark& a, const Mark& b) { return a.cluster < b.cluster; });
  return marks;
}

void warn_of_gaps(Reader& store, const RunFilter& filter) {
  for (const Mark& mark : read_marks(store, filter.clusters)) warn_of_gaps_in(mark, filter.window);
}

}  // namespace gpuidx::cli
