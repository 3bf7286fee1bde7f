#include "cli/sender_health.h"

#include <unistd.h>
#include "base/error.h"
#include "base/warnings.h"
#include "query/coverage.h"

namespace gpuidx::cli {

// A monitoring check must come back sooner than a query has to.
constexpr int kStatusTimeout = 5;

std::optional<spool::Spool> visible_spool(const Arguments& arguments, const SiteConfig& site) {
  const std::string directory = arguments.value("spool").value_or(site.spool);
  if (access(directory.c_str(), R_OK | X_OK) == 0) return spool::Spool(directory);
  if (arguments.has("spool")) fail_errno("read", directory);
  return std::nullopt;
}

std::vector<Health> gather_health(SiteConfig site, const std::optional<spool::Spool>& spool,
                                  const NameSet& wanted) {
  std::vector<Health> clusters;
  if (spool) {
    std::optional<DeliveryStatus> sender = spool->load_status();
    if (sender && (wanted.empty() || contains(wanted, sender->cluster))) {
      spool->measure(*sender);
      clusters.push_back({*sender, true, true});
    }
  }
  const bool has_own = !clusters.empty();
  std::string store_error;
  try {
    site.store.timeout_seconds = std::min(site.store.timeout_seconds, kStatusTimeout);
    const auto store =
        open_reader(site.store, [&](const std::string& text) { store_error = text; });
    if (!has_own && !store->shows_everyone()) {
      return {
          Health::without_sender(Level::kUnknown, "only operators may see how delivery stands")};
    }
    for (const DeliveryStatus& sender : read_delivery_statuses(*store, wanted)) {
      if (!has_own || sender.cluster != clusters[0].sender.cluster) {
        clusters.push_back({sender});
      }
    }
    for (Health& health : clusters) add_writers(health, *store, now());
  } catch (const Error& error) {
    store_error = error.what();
    // With the spool at hand, its sender knows better: its role may be one that cannot read.
    if (!has_own) return {Health::without_sender(Level::kCritical, store_error)};
  }
  if (!store_error.empty()) warn(store_error);
  if (!clusters.empty()) return clusters;
  return {Health::without_sender(Level::kUnknown,
                                 "no sender has left a mark in " + site.store.shown())};
}

}  // namespace gpuidx::cli
