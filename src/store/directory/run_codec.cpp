#include "store/directory/run_codec.h"

#include "store/directory/index_row.h"

namespace gpuidx::directory {
namespace {

// These tables are fixed. A member added to Run goes at the end of the row, where older rows lack
// it and older readers do not look.
constexpr std::string Run::*kWords[] = {
    &Run::source,  &Run::cluster,   &Run::job_name, &Run::username,         &Run::groupname,
    &Run::account, &Run::partition, &Run::qos,      &Run::reservation_name,
};
constexpr std::string Run::*kWordsAfterState[] = {&Run::nodes, &Run::exit_code, &Run::failed_node,
                                                  &Run::incomplete};
constexpr std::string Run::*kLaterWords[] = {&Run::failed_step_code, &Run::wc_key,
                                             &Run::parent_accounts};
constexpr uint32_t Run::*kNumbers[] = {&Run::jobid, &Run::het_job_id, &Run::het_job_offset};
constexpr std::optional<uint32_t> Run::*kOptionalNumbers[] = {
    &Run::array_job_id, &Run::array_task_id, &Run::restart_cnt, &Run::user_id,
    &Run::group_id,     &Run::total_nodes,   &Run::total_cpus,
};
constexpr Time Run::*kTimes[] = {&Run::submit, &Run::start, &Run::end};
constexpr std::string GpuHold::*kHoldWords[] = {&GpuHold::node, &GpuHold::gres, &GpuHold::type};
constexpr std::optional<double> Usage::*kAmounts[] = {&Usage::sampled_seconds, &Usage::idle_seconds,
                                                      &Usage::util_mean, &Usage::energy_joules};

void put_amount(std::string& row, const std::optional<double>& amount) {
  put_text(row, amount ? bytes_of(*amount) : "");
}

inline std::optional<double> read_amount(Cursor& in) {
  const std::string_view bytes = in.text();
  return bytes.empty() ? std::nullopt : std::optional(item_at<double>(bytes));
}

}  // namespace

void RunEncoder::put_word(const std::string& word, std::string& dictionary, std::string& row) {
  const auto [entry, is_new] = words_.try_emplace(word, words_.size());
  if (is_new) put_text(dictionary, word);
  put_number(row, entry->second);
}

void RunEncoder::add(const Usage* usage, std::string& dictionary, std::string& rows) {
  std::string row;
  if (usage != nullptr && usage->can_be_summed()) {
    for (const std::string* word : {&usage->cluster, &usage->username, &usage->gpu.node})
      put_word(*word, dictionary, row);
    for (const Time number :
         {Time{usage->jobid}, Time{usage->gpu.index}, usage->start, usage->end - usage->start}) {
      put_number(row, number);
    }
    for (const auto member : kAmounts) put_amount(row, usage->*member);
  }
  put_text(rows, row);
}

void RunEncoder::add(const Run& run, std::string& dictionary, std::string& rows) {
  std::string row;
  put_text(row, run.run_id);
  for (const auto member : kWords) put_word(run.*member, dictionary, row);
  put_word(run.state.name(), dictionary, row);
  for (const auto member : kWordsAfterState) put_word(run.*member, dictionary, row);
  for (const auto member : kNumbers) put_number(row, run.*member);
  for (const auto member : kOptionalNumbers) {
    const std::optional<uint32_t>& number = run.*member;
    put_number(row, number ? uint64_t{*number} + 1 : 0);
  }
  for (const auto member : kTimes) put_number(row, run.*member);
  put_number(row, run.gpu_alloc.has_value());
  put_number(row, run.holds().size());
  for (const GpuHold& hold : run.holds()) {
    for (const auto member : kHoldWords) put_word(hold.*member, dictionary, row);
    put_number(row, hold.count);
    put_number(row, hold.units);
    put_amount(row, hold.share);
    put_number(row, hold.indices.size());
    for (const uint32_t index : hold.indices) put_number(row, index);
  }
  put_number(row, run.batch ? 1 + *run.batch : 0);
  for (const auto member : kLaterWords) put_word(run.*member, dictionary, row);
  put_number(row, run.wait ? *run.wait + 1 : 0);
  put_number(row, run.suspended_seconds);
  put_number(row, run.suspended_until);
  put_text(rows, row);
}

RunDecoder::RunDecoder(std::string_view dictionary, std::string_view rows) {
  rows_.reserve(kRowsPerBlock);
  for (Cursor in(dictionary); !in.at_end();) words_.push_back(in.text());
  for (Cursor in(rows); !in.at_end();) rows_.push_back(in.text());
}

void RunDecoder::read_word(Cursor& in, std::string& word) const {
  const uint64_t number = in.number();
  if (number >= words_.size()) fail("the index lacks a word");
  const std::string_view text = words_[number];
  if (word != text) word = text;
}

bool RunDecoder::read(size_t row, Usage& sum) const {
  if (row >= rows_.size() || rows_[row].empty()) return false;
  Cursor in(rows_[row]);
  for (std::string* word : {&sum.cluster, &sum.username, &sum.gpu.node}) read_word(in, *word);
  sum.jobid = in.number();
  sum.gpu.index = in.number();
  sum.start = static_cast<Time>(in.number());
  sum.end = sum.start + static_cast<Time>(in.number());
  for (const auto member : kAmounts) sum.*member = read_amount(in);
  sum.form = Usage::kSum;
  return true;
}

bool RunDecoder::read(size_t row, Run& run) const {
  if (row >= rows_.size()) fail("the index lacks a row");
  Cursor in(rows_[row]);
  run.run_id = in.text();
  for (const auto member : kWords) read_word(in, run.*member);
  std::string state;
  read_word(in, state);
  if (state != run.state.name()) run.state = RunState(state);
  for (const auto member : kWordsAfterState) read_word(in, run.*member);
  for (const auto member : kNumbers) run.*member = in.number();
  for (const auto member : kOptionalNumbers) {
    const uint64_t number = in.number();
    run.*member = number != 0 ? std::optional<uint32_t>(number - 1) : std::nullopt;
  }
  for (const auto member : kTimes) run.*member = static_cast<Time>(in.number());
  const bool knows_gpus = in.number() != 0;
  GpuAllocation& holds = run.gpu_alloc ? *run.gpu_alloc : run.gpu_alloc.emplace();
  holds.resize(in.count());
  for (GpuHold& hold : holds) {
    for (const auto member : kHoldWords) read_word(in, hold.*member);
    hold.count = in.number();
    hold.units = in.number();
    hold.share = read_amount(in);
    hold.indices.resize(in.count());
    for (uint32_t& index : hold.indices) index = in.number();
  }
  if (!knows_gpus) run.gpu_alloc.reset();
  if (in.at_end()) return false;
  const uint64_t batch = in.number();
  run.batch = batch != 0 ? std::optional(batch == 2) : std::nullopt;
  for (const auto member : kLaterWords) {
    if (in.at_end()) return false;
    read_word(in, run.*member);
  }
  const auto wait = static_cast<Time>(in.number());
  run.wait = wait != 0 ? std::optional(wait - 1) : std::nullopt;
  if (in.at_end()) return false;
  run.suspended_seconds = static_cast<Time>(in.number());
  run.suspended_until = static_cast<Time>(in.number());
  return true;
}

}  // namespace gpuidx::directory
