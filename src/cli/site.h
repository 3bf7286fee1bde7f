#pragma once

#include <memory>

#include "cluster/site_config.h"
#include "base/options.h"
#include "record/delivery_status.h"
#include "store/reader.h"

namespace gpuidx::cli {

// --store.
Options store_options();

// The configuration that applies to this command line.
SiteConfig read_site(const Arguments& arguments);

// Opens the store, with its warnings going to standard error.
std::unique_ptr<Reader> open_store(const SiteConfig& site);

// The senders' marks; of all clusters if none is named.
std::vector<Mark> read_marks(Reader& store, const NameSet& clusters = {});

// Warns where the filter's window leaves what the marks vouch for.
void warn_of_gaps(Reader& store, const RunFilter& filter);

}  // namespace gpuidx::cli
