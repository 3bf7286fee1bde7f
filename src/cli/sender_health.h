#pragma once

#include "cluster/site_config.h"
#include "query/delivery_health.h"
#include "record/run_filter.h"
#include "spool/spool.h"

namespace gpuidx::cli {

// That of --spool or else the plugin's, if this machine and this user can see it.
std::optional<spool::Spool> visible_spool(const Arguments& arguments, const SiteConfig& site);

// Of the wanted clusters, or all: from the spool where that is at hand, and else from the store.
// They are yet to be judged.
std::vector<Health> gather_health(SiteConfig site, const std::optional<spool::Spool>& spool,
                                  const NameSet& wanted);

}  // namespace gpuidx::cli
