#include "cluster/slurm_conf.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/settings.h"
#include "base/subprocess.h"

namespace gpuidx {
namespace {

constexpr int kMaxIncludeDepth = 16;
constexpr uint32_t kLongestTimeout = 3600;

constexpr const char* kUsualPaths[] = {
    "/etc/slurm/slurm.conf",     "/etc/slurm-llnl/slurm.conf", (GPUIDX_SYSCONFDIR "/slurm.conf"),
    "/usr/local/etc/slurm.conf", "/opt/slurm/etc/slurm.conf",  "/run/slurm/conf/slurm.conf"};

// Without comments, and with continued lines joined.
Strings logical_lines(std::string_view text) {
  Strings lines{""};
  for (std::string_view line : split(without_bom(text), '\n')) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    bool continues = false;
    for (size_t i = 0; i < line.size() && line[i] != '#'; ++i) {
      continues = line[i] == '\\' && ++i == line.size();
      if (!continues) lines.back() += line[i];
    }
    if (!continues) lines.emplace_back();
  }
  return lines;
}

void read_pairs(std::string_view line, SlurmConf& conf) {
  for (size_t equals = 0; (equals = line.find('=')) != std::string_view::npos;) {
    const std::string key = lower(trim(line.substr(0, equals)));
    // The rest of such a line describes one node or partition, not the cluster.
    if (key == "nodename" || key == "partitionname") return;
    line = trim(line.substr(equals + 1));
    const bool quoted = starts_with(line, "\"");
    if (quoted) line.remove_prefix(1);
    const std::string_view value = line.substr(0, line.find_first_of(quoted ? "\"" : " \t"));
    conf.values[key] = value;
    line.remove_prefix(std::min(line.size(), value.size() + 1));
  }
}

std::string included_file(std::string name, const SlurmConf& conf) {
  if (const size_t at = name.find("%c"); at != std::string::npos) {
    name.replace(at, 2, lower(conf.get("clustername")));
  }
  if (name[0] != '/') name.insert(0, parent_of(conf.path) + "/");
  return name;
}

void read_into(SlurmConf& conf, const std::string& path, int depth) {
  if (depth > kMaxIncludeDepth) fail("{} is included more than {} deep", path, kMaxIncludeDepth);
  const std::optional<std::string> text = read_file(path);
  if (!text) fail("{} does not exist", path);
  for (const std::string& line : logical_lines(*text)) {
    const std::string_view content = trim(line);
    const size_t space = content.find_first_of(" \t");
    if (space == std::string_view::npos || lower(content.substr(0, space)) != "include") {
      read_pairs(content, conf);
      continue;
    }
    const std::string file = included_file(std::string(trim(content.substr(space))), conf);
    if (access(file.c_str(), F_OK) == 0) {
      read_into(conf, file, depth + 1);
    } else {
      conf.problems.push_back(
          fmt::format("{} includes {}, which does not exist{}", path, file,
                      contains(file, '*') ? "; Slurm expands no wildcards" : ""));
    }
  }
}

}  // namespace

std::string SlurmConf::get(const std::string& lower_key) const {
  const auto found = values.find(lower_key);
  return found != values.end() ? found->second : "";
}

int slurm_timeout_seconds() {
  const std::string given = from_environment("GPUIDX_SLURM_TIMEOUT");
  if (given.empty()) return 10;
  const uint32_t seconds = to_uint32(given).value_or(0);
  if (seconds == 0 || seconds > kLongestTimeout) {
    fail("GPUIDX_SLURM_TIMEOUT must be 1 to {} seconds, not '{:.40}'", kLongestTimeout, given);
  }
  return static_cast<int>(seconds);
}

std::string find_scontrol() {
  return find_in_directories(from_environment("PATH"), "scontrol", X_OK);
}

std::string run_slurm_command(const SlurmConf& conf, Strings words, std::string input) {
  Strings environment = {conf.path.empty() ? "SLURM_CONF" : "SLURM_CONF=" + conf.path,
                         "SLURM_CLUSTERS"};
  // These would stand for options that the caller has not given.
  const std::string own_prefix = upper(words.at(0)) + "_";
  for (char** each = environ; *each != nullptr; ++each) {
    if (starts_with(*each, own_prefix)) environment.emplace_back(split(*each, '=')[0]);
  }
  return run_program({std::move(words), std::move(environment), false, std::move(input)},
                     slurm_timeout_seconds());
}

SlurmConf read_slurm_conf(const std::string& path) {
  SlurmConf conf{path, {}};
  read_into(conf, path, 0);
  return conf;
}

std::optional<SlurmConf> find_slurm_conf(const std::string& slurm_program) {
  if (const std::string path = from_environment("SLURM_CONF"); !path.empty()) {
    if (access(path.c_str(), F_OK) != 0) return std::nullopt;
    return read_slurm_conf(path);
  }
  Strings paths(std::begin(kUsualPaths), std::end(kUsualPaths));
  if (const size_t slash = slurm_program.rfind('/'); slash != std::string::npos) {
    paths.insert(paths.begin(), slurm_program.substr(0, slash) + "/../etc/slurm.conf");
  }
  const std::string scontrol = find_scontrol();
  paths.push_back(scontrol.substr(0, scontrol.rfind('/')) + "/../etc/slurm.conf");
  for (const std::string& path : paths) {
    if (access(path.c_str(), R_OK) == 0) return read_slurm_conf(path);
  }
  return std::nullopt;
}

}  // namespace gpuidx
