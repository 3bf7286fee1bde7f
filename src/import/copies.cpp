#include "import/copies.h"

#include <fmt/core.h>

#include <tuple>
#include <type_traits>

#include "base/host_list.h"
#include "record/run_fields.h"

namespace gpuidx {
namespace {

bool has_note(const Run& run, std::string_view note) {
  return run.incomplete.find(note) != std::string::npos;
}

// The stock plugin's documents are as good as sacct's rows.
ptrdiff_t exactness(const Run& run) {
  const auto* found = std::find(std::begin(kImportedSources), std::end(kImportedSources),
                                run.source == "sacct" ? "stock" : run.source);
  return found - std::begin(kImportedSources);
}

// Of two counts the larger is right, since a line that is cut short can only lose GPUs.
auto worth_of_gpus(const Run& run) {
  uint64_t typed = 0;
  for (const GpuHold& hold : run.holds()) typed += hold.type.empty() ? 0 : hold.gpus();
  return std::tuple(run.gpu_alloc.has_value(), run.has_indices(), !has_note(run, kGpusAsRequested),
                    gpu_count(run.holds()), typed);
}

// Every reason in `incomplete` but one is about the GPUs, and goes with them.
void take_gpus(Run& run, const Run& from, bool lacks_jobid) {
  run.gpu_alloc = from.gpu_alloc;
  const std::string reasons = from.incomplete;
  run.incomplete = lacks_jobid ? kNoOwnJobid : "";
  for (const std::string_view reason : split(reasons, ';')) {
    if (trim(reason) != kNoOwnJobid) run.note_incomplete(std::string(trim(reason)));
  }
}

// `closing` is what stands after a cut all the same, such as a JSON string's quote.
bool is_cut_from(std::string_view part, std::string_view whole, std::string_view closing = "") {
  constexpr std::string_view kBrokenLetter = "\xef\xbf\xbd";
  if (ends_with(part, closing)) part.remove_suffix(closing.size());
  if (ends_with(part, kBrokenLetter)) part.remove_suffix(kBrokenLetter.size());
  return starts_with(whole, part);
}

void fill_gaps(Run& run, const Run& other) {
  const bool is_same_source = run.source == other.source;
  for_each_run_field([&](RunField /*field*/, auto member) {
    auto& own = run.*member;
    using Value = std::decay_t<decltype(own)>;
    if constexpr (std::is_same_v<Value, std::string>) {
      if (own.empty() || (is_same_source && is_cut_from(own, other.*member))) own = other.*member;
    } else if constexpr (std::is_same_v<Value, std::optional<uint32_t>>) {
      if (!own || is_same_source) own = std::max(own, other.*member);  // a cut loses digits
    } else if constexpr (!std::is_same_v<Value, RunState>) {
      if (!own) own = other.*member;
    }
  });
  for (const CarriedField& field : other.carried) {
    const auto own = std::find_if(run.carried.begin(), run.carried.end(),
                                  [&](const CarriedField& each) { return each.key == field.key; });
    if (own == run.carried.end()) {
      run.carried.push_back(field);
    } else if ((is_same_source && is_cut_from(own->json, field.json, "\"")) ||
               (field.key == "jobstats" && field.json.size() > own->json.size())) {
      own->json = field.json;
    }
  }
}

}  // namespace

bool lacks_own_jobid(const Run& run) { return has_note(run, kNoOwnJobid); }

std::string task_key(Run run) {
  run.jobid = run.array_job_id.value_or(run.jobid);
  return fmt::format("{}t{}", make_run_id(run), run.array_task_id.value_or(0));
}

Run merge_copies(const Run& stored, const Run& incoming) {
  const bool is_more_exact = exactness(incoming) > exactness(stored);
  Run run = is_more_exact ? incoming : stored;
  fill_gaps(run, is_more_exact ? stored : incoming);
  run.run_id = stored.run_id;
  run.jobid = stored.jobid;
  take_gpus(run, worth_of_gpus(incoming) > worth_of_gpus(stored) ? incoming : stored,
            lacks_own_jobid(stored));
  return run;
}

Run with_allocation(Run run, const Run& seen) {
  if (worth_of_gpus(seen) <= worth_of_gpus(run)) return run;
  if (run.nodes.empty()) run.nodes = seen.nodes;
  if (fold_hosts(expand_hosts(run.nodes)) == fold_hosts(expand_hosts(seen.nodes))) {
    take_gpus(run, seen, lacks_own_jobid(run));
  }
  return run;
}

}  // namespace gpuidx
