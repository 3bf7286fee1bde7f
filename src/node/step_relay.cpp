#include "node/step_relay.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>

#include "node/step_files.h"

namespace gpuidx::node {
namespace {

constexpr const char* kTakenStepLog = ".steps-taken";

std::string step_name(uint32_t number) {
  if (number == kBatchStep) return "batch";
  return number == kInteractiveStep ? "interactive" : std::to_string(number);
}

}  // namespace

StepLine parse_step_line(std::string_view line) {
  const auto fields = split(line, '\t');
  const auto expect = [&](bool holds) {
    if (!holds) fail("'{:.120}' is not a line of this release's spank_gpuidx.so", line);
  };
  expect(fields.size() == 13 && fields[0] == kStepLineMark && fields[12] == "end");
  const auto number = [&](size_t field, int64_t least, int64_t most = UINT32_MAX) {
    const int64_t value = to_integer(fields[field]).value_or(-1);
    expect(least <= value && value <= most);
    return value;
  };
  const auto gpus = [&](size_t field) {
    return fields[field].empty() ? Indices() : parse_indices(fields[field], kMaxGpusPerNode - 1);
  };
  Step step;
  step.jobid = number(2, 1);
  step.step_id = step_name(number(3, 0));
  step.username = fields[4];
  step.start = number(5, 1);
  step.end = std::max(step.start, number(6, 1));  // the clock may have been set back
  step.gpus = gpus(7);
  if (const int status = static_cast<int>(number(8, 0, UINT16_MAX)); status != 0) {
    step.exit_code = fmt::format("{}:{}", WEXITSTATUS(status), WTERMSIG(status));
    step.failed_at = number(9, 1, int64_t{UINT32_MAX} * 1000);
    step.failed_task = number(10, 0);
    step.failed_gpus = gpus(11);
    expect(std::includes(step.gpus.begin(), step.gpus.end(), step.failed_gpus.begin(),
                         step.failed_gpus.end()));
  }
  return {std::string(fields[1]), std::move(step)};
}

StepRelay::StepRelay(const NodeSettings& settings, Send send, Explain explain)
    : cluster_(settings.site.cluster),
      node_(settings.node),
      directory_(settings.jobs_directory + "/"),
      folds_path_(settings.state_directory + "/steps.ndjson"),
      send_(std::move(send)),
      explain_(std::move(explain)) {
  read_saved(folds_path_, [&](const auto& record) { send_(to_record(step_from_json(record))); });
  save_folds();
}

void StepRelay::advance(const Round& round) {
  try {
    const bool has_read = read_log(round.time);
    const std::vector<Step> closed = folder_.close(round.holds, round.time);
    for (const Step& fold : closed) send_(to_record(fold));
    if (has_read || !closed.empty()) save_folds();
    if (has_read) remove_file(directory_ + kTakenStepLog);
    list_devices(round.placements);
    fault_.clear();
  } catch (const Error& error) {
    fault_.raise(error.what());
  }
}

void StepRelay::list_devices(const std::vector<Placement>& placements) {
  std::string lines;
  for (size_t index = 0; index < placements.size(); ++index) {
    const Placement& placement = placements[index];
    if (placement.card) lines += fmt::format("{} {}\n", index, placement.device_file);
  }
  if (listed_devices_ == lines) return;
  make_directories(directory_, 0755);
  // Its files name jobs and their owners, which PrivateData may hide.
  chmod(directory_.c_str(), 0700);
  replace_file(directory_ + kDeviceList, lines);
  listed_devices_ = lines;
}

bool StepRelay::read_log(Time time) {
  const std::string taken = directory_ + kTakenStepLog;
  const std::string fresh = directory_ + kStepLog;
  if (access(taken.c_str(), F_OK) != 0 && std::rename(fresh.c_str(), taken.c_str()) != 0) {
    if (errno != ENOENT) fail_errno("rename", fresh);
    return false;
  }
  const std::optional<File> file = File::open_if_exists(taken);
  // A writer that locks it after this finds that it has been renamed, and opens a new one.
  if (!file || flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0) return false;
  const uint64_t size = file->size();
  if (size >= kMaxStepLog / 2) {
    log(fmt::format("{} filled up while no collector read it, so later steps{} may be missing",
                    fresh, size < kMaxStepLog ? " that succeeded" : ""));
  }
  std::ifstream lines(taken);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) take(line, time);
  }
  if (!lines.eof()) fail_errno("read", taken);
  return true;
}

void StepRelay::take(std::string_view line, Time time) {
  try {
    auto [run, step] = parse_step_line(line);
    step.cluster = cluster_;
    step.node = node_;
    if (explain_ && step.has_failed()) explain_(step);
    if (!folder_.absorb(run, step, time)) send_(to_record(step));
  } catch (const Error& error) {
    damage_.raise(error.what());
  }
}

void StepRelay::save_folds() const {
  std::string lines;
  for (const Step& fold : folder_.open_folds()) lines += to_record(fold).json + "\n";
  if (lines.empty()) {
    unlink(folds_path_.c_str());
  } else {
    save_or_log(folds_path_, lines);
  }
}

}  // namespace gpuidx::node
