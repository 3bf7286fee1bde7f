#include "store/directory/run_codec.h"

#include "store/directory/bytes.h"

namespace gpuidx::directory {
namespace {

// These tables are fixed. A member added to Run goes at the end of the row, where older rows lack
// it and older readers do not look.
constexpr std::string Run::*kWords[] = {
    &Run::source,  &Run::cluster,   &Run::job_name,    &Run::username,         &Run::groupname,
    &Run::account, &Run::partition, &Run::qos,         &Run::reservation_name, &Run::state,
    &Run::nodes,   &Run::exit_code, &Run::failed_node, &Run::incomplete,
};
constexpr uint32_t Run::*kNumbers[] = {&Run::jobid, &Run::het_job_id, &Run::het_job_offset};
constexpr std::optional<uint32_t> Run::*kOptionalNumbers[] = {
    &Run::array_job_id, &Run::array_task_id, &Run::restart_cnt, &Run::user_id,
    &Run::group_id,     &Run::total_nodes,   &Run::total_cpus,
};
constexpr Time Run::*kTimes[] = {&Run::submit, &Run::start, &Run::end};
constexpr std::string GpuHold::*kHoldWords[] = {&GpuHold::node, &GpuHold::gres, &GpuHold::type};

}  // namespace

void RunEncoder::add(const Run& run, std::string& dictionary, std::string& rows) {
  std::string row;
  const auto put_word = [&](const std::string& word) {
    const auto [entry, is_new] = words_.try_emplace(word, words_.size());
    if (is_new) put_text(dictionary, word);
    put_number(row, entry->second);
  };
  put_text(row, run.run_id);
  for (const auto member : kWords) put_word(run.*member);
  for (const auto member : kNumbers) put_number(row, run.*member);
  for (const auto member : kOptionalNumbers) {
    const std::optional<uint32_t>& number = run.*member;
    put_number(row, number ? uint64_t{*number} + 1 : 0);
  }
  for (const auto member : kTimes) put_number(row, run.*member);
  put_number(row, run.gpu_alloc.has_value());
  put_number(row, run.holds().size());
  for (const GpuHold& hold : run.holds()) {
    for (const auto member : kHoldWords) put_word(hold.*member);
    put_number(row, hold.count);
    put_number(row, hold.units);
    put_text(row, hold.share ? bytes_of(*hold.share) : "");
    put_number(row, hold.indices.size());
    for (const uint32_t index : hold.indices) put_number(row, index);
  }
  put_number(row, run.batch ? 1 + *run.batch : 0);
  put_word(run.failed_step_code);
  put_text(rows, row);
}

RunDecoder::RunDecoder(std::string_view dictionary, std::string_view rows) {
  for (Cursor in(dictionary); !in.at_end();) words_.push_back(in.text());
  for (Cursor in(rows); !in.at_end();) rows_.push_back(in.text());
}

void RunDecoder::read(size_t row, Run& run) const {
  if (row >= rows_.size()) fail("the index lacks a row");
  Cursor in(rows_[row]);
  const auto read_word = [&](std::string& word) {
    const uint64_t number = in.number();
    if (number >= words_.size()) fail("the index lacks a word");
    const std::string_view text = words_[number];
    text.empty() ? word.clear() : void(word.assign(text));
  };
  run.run_id = in.text();
  for (const auto member : kWords) read_word(run.*member);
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
    for (const auto member : kHoldWords) read_word(hold.*member);
    hold.count = in.number();
    hold.units = in.number();
    const std::string_view share = in.text();
    hold.share = share.empty() ? std::nullopt : std::optional(item_at<double>(share));
    hold.indices.resize(in.count());
    for (uint32_t& index : hold.indices) index = in.number();
  }
  if (!knows_gpus) run.gpu_alloc.reset();
  const uint64_t batch = in.at_end() ? 0 : in.number();
  run.batch = batch != 0 ? std::optional(batch == 2) : std::nullopt;
  in.at_end() ? run.failed_step_code.clear() : read_word(run.failed_step_code);
}

}  // namespace gpuidx::directory
