#include "cluster/known_names.h"

#include <pwd.h>

#include "cluster/accounting.h"
#include "cluster/slurm_command.h"

namespace gpuidx {
namespace {

bool has_line_starting(const std::string& lines, const std::string& before, const std::string& name,
                       char after) {
  const auto has = [&](const std::string& spelling) {
    return ("\n" + lines).find("\n" + before + spelling + after) != std::string::npos;
  };
  return has(name) || has(lower(name));
}

}  // namespace

bool slurm_knows(const SlurmConf& conf, Named what, const std::string& name) {
  const auto in_accounting = [&](const char* entity, const char* format) {
    const Strings command{"sacctmgr", "--noheader", "--parsable2", "show", entity, format};
    return has_line_starting(run_slurm_command(conf, command), "", name, '\n');
  };
  const auto in_controller = [&](const char* entity, const char* key) {
    const Strings command{"scontrol", "--all", "--oneliner", "show", entity};
    return has_line_starting(run_slurm_command(conf, command), key, name, ' ');
  };
  switch (what) {
    case Named::kAccount:
      return !has_accounting(conf) || in_accounting("account", "format=Account");
    case Named::kQos:
      return has_accounting(conf) && in_accounting("qos", "format=Name");
    case Named::kPartition:
      return in_controller("partition", "PartitionName=");
    case Named::kReservation:
      return in_controller("reservation", "ReservationName=");
    case Named::kUser:
      break;
  }
  if (const auto id = to_uint32(name); id && getpwuid(*id) != nullptr) return true;
  return getpwnam(name.c_str()) != nullptr || getpwnam(lower(name).c_str()) != nullptr ||
         (has_accounting(conf) && in_accounting("user", "format=User"));
}

}  // namespace gpuidx
