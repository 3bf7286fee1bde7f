#include "import/sacct_table.h"

namespace gpuidx {

void SacctTable::add_row(const SacctCells& cells, SacctRow row, size_t line) {
  if (row.content == SacctRow::kStep) return;
  out().read(line, [&] {
    if (has_lost_identity(cells, row.run)) {
      fail("its {} looks cut short; if it is whole, end the file with a line break",
           cells.last().first);
    }
    const bool tells_owner = cells.has("user") || cells.has("partition") || cells.has("uid");
    const std::optional<uint32_t> id = to_uint32(cells.id());
    if (!tells_owner || !id) return out().add(std::move(row));
    if (!is_bare_as_a_step(cells)) {
      job_ends_[*id] = kEndOfTime;
      return out().add(std::move(row));
    }
    row.run.jobid = *id;
    if (!is_step_zero(row.run)) bare_rows_.emplace_back(std::move(row), line);
  });
}

void SacctTable::finish() {
  // A job starts no later than its step, and ends no sooner.
  std::stable_sort(bare_rows_.begin(), bare_rows_.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.run.start, b.first.run.end) <
           std::pair(b.first.run.start, a.first.run.end);
  });
  for (auto& [row, line] : bare_rows_) {
    if (is_step_zero(row.run)) continue;
    job_ends_[row.run.jobid] = row.run.end;
    out().read(line, [this, &row = row] { out().add(std::move(row)); });
  }
  bare_rows_.clear();
}

// The whole file mends any other cut, but a run under a wrong id would stay.
bool SacctTable::has_lost_identity(const SacctCells& cells, const Run& run) {
  const auto& [name, value] = cells.last();
  const bool is_shorter = value.size() < std::exchange(last_value_size_, value.size());
  if (!out().is_at_open_end) return false;
  if (name == "start" || name == "submit") return value.empty();
  if (name == "nodelist")
    return run.elapsed() == 0 && !run.nodes.empty() && starts_with("None assigned", value);
  return is_shorter && (starts_with(name, "jobid") || name == "cluster");
}

bool SacctTable::is_step_zero(const Run& run) const {
  const auto job = job_ends_.find(run.jobid);
  return job != job_ends_.end() && run.start < job->second;
}

}  // namespace gpuidx
