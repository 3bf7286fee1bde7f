#include "delivery/plugin_options.h"

#include "base/error.h"
#include "base/text.h"
#include "store/elastic/address.h"

namespace gpuidx {
namespace {

// Beside any other plugin, an option that we do not know may be its own.
constexpr std::string_view kWithoutParameters[] = {"", "jobcomp/filetxt", "jobcomp/lua",
                                                   "jobcomp/mysql", "jobcomp/script"};

void decide_on_readers(const PluginSettings& settings, PluginOptions& options) {
  StoreOptions& store = options.delivery.store;
  const bool is_private = settings.jobs_are_private || options.send_script;
  store.awaits_privacy = !is_private && store.is_directory() && !settings.accounting_conf.empty();
  if (store.awaits_privacy) {
    options.delivery.accounting_conf = settings.accounting_conf;
  } else {
    store.world_readable = !is_private;
  }
}

}  // namespace

SettingTable PluginOptions::settings() {
  SettingTable table = delivery.store.settings();
  table.insert(
      table.end(),
      {{"forward", &delivery.forward,
        "also run this jobcomp plugin, such as jobcomp/filetxt; JobCompLoc is then its own", 0,
        "=TYPE"},
       {"store", &delivery.store.location, "the store, in place of JobCompLoc", 0, "=STORE"},
       {"spool_max", &delivery.spool_max,
        "the bound of the spool, 64K or more: three quarters for job records,\n"
        "and the rest for GPU documents",
        64 << 10},
       {"job_index_only", &delivery.job_index_only,
        "send job records and nothing else, for credentials that allow no more;\n"
        "gpuidx status then works only on the controller"},
       {"send_script", &send_script, "store each batch script, up to 4 MiB, as \"script\""},
       {"send_comment", &send_comment, "store each job's comment as \"comment\""},
       {"admin_comment", &admin_comment,
        "add a word like gpus=n1:0,2 to the job's AdminComment when a run ends"}});
  return table;
}

PluginOptions read_plugin_options(const PluginSettings& settings) {
  const StatePaths paths(settings.state_save_location);
  PluginOptions options;
  options.resized_jobs = paths.resized_jobs();
  DeliveryOptions& delivery = options.delivery;
  delivery.spool = paths.spool();
  delivery.cluster = lower(settings.cluster_name);
  delivery.keeps_status = true;
  delivery.job_state = settings.state_save_location + "/job_state";

  const Settings parameters = parse_parameters(settings.job_comp_params);
  Strings errors;
  Strings unknown;
  for (const auto& [key, value] : parameters) {
    try {
      if (!apply_setting(options.settings(), key, value)) unknown.push_back(key);
    } catch (const Error& error) {
      errors.push_back(fmt::format("JobCompParams: {}", error.what()));
    }
  }
  std::string& forward = delivery.forward;
  if (!forward.empty() && !starts_with(forward, "jobcomp/")) forward.insert(0, "jobcomp/");
  if (forward == "jobcomp/gpuidx")
    errors.emplace_back("JobCompParams: forward names gpuidx itself");
  if (forward == "jobcomp/gpuidx" || forward == "jobcomp/none") forward.clear();
  if (contains(kWithoutParameters, forward)) {
    for (const std::string& key : unknown) {
      errors.push_back(fmt::format("JobCompParams: unknown option '{:.40}'", key));
    }
  }
  if (forward != "jobcomp/elasticsearch") {
    delivery.stock_backlog = settings.state_save_location + "/elasticsearch_state";
  }
  const char* named_by = delivery.store.location.empty() ? "JobCompLoc" : "JobCompParams: store";
  delivery.store.location = paths.store_for(settings.job_comp_loc, settings.job_comp_params);
  try {
    if (!delivery.store.is_directory()) elastic::parse_address(delivery.store.location);
  } catch (const Error& error) {
    errors.push_back(fmt::format("{}: {}", named_by, error.what()));
  }
  delivery.configuration_error = join(errors, "; ");
  delivery.keeps_stock_scripts = options.send_script;
  decide_on_readers(settings, options);
  for (const std::string& gres : split_list(lower(settings.gres_types))) {
    if (!is_gpu_gres(gres)) delivery.uncounted_gres.push_back("gres/" + gres);
  }
  return options;
}

}  // namespace gpuidx
