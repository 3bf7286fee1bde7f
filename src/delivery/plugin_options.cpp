#include "delivery/plugin_options.h"

#include "base/error.h"
#include "base/text.h"
#include "store/elastic/address.h"

namespace gpuidx {
namespace {

void set_option(PluginOptions& options, const std::string& key, const std::string& value) {
  if (key == "send_script") {
    options.send_script = parse_switch(key, value);
  } else if (key == "send_comment") {
    options.send_comment = parse_switch(key, value);
  } else if (key == "admin_comment") {
    options.admin_comment = parse_switch(key, value);
  } else if (key == "job_index_only") {
    options.delivery.job_index_only = parse_switch(key, value);
  } else if (!options.delivery.set(key, value)) {
    fail("unknown option '{:.40}'", key);
  }
}

}  // namespace

PluginOptions read_plugin_options(const PluginSettings& settings) {
  const StateLayout layout(settings.state_save_location);
  PluginOptions options;
  options.resized_jobs = layout.resized_jobs();
  DeliveryOptions& delivery = options.delivery;
  delivery.spool = layout.spool();
  delivery.cluster = lower(settings.cluster_name);
  delivery.keeps_mark = true;
  delivery.stock_backlog = settings.state_save_location + "/elasticsearch_state";
  delivery.store.location = layout.store_for(settings.job_comp_loc);

  Strings errors;
  for (const auto& [key, value] : parse_parameters(settings.job_comp_params)) {
    try {
      set_option(options, key, value);
    } catch (const Error& error) {
      errors.push_back(fmt::format("JobCompParams: {}", error.what()));
    }
  }
  try {
    if (!delivery.store.is_directory()) elastic::parse_address(delivery.store.location);
  } catch (const Error& error) {
    errors.push_back(fmt::format("JobCompLoc: {}", error.what()));
  }
  delivery.configuration_error = join(errors, "; ");
  delivery.keeps_stock_scripts = options.send_script;
  delivery.store.world_readable = !settings.jobs_are_private && !options.send_script;
  return options;
}

}  // namespace gpuidx
