#include "store/directory/run_codec.h"

#include <type_traits>

#include "record/run_fields.h"
#include "store/directory/index_row.h"

namespace gpuidx::directory {
namespace {

constexpr std::string GpuHold::*kHoldWords[] = {&GpuHold::node, &GpuHold::gres, &GpuHold::type};
constexpr std::optional<double> Usage::*kAmounts[] = {&Usage::sampled_seconds, &Usage::idle_seconds,
                                                      &Usage::util_mean, &Usage::energy_joules};

void put_amount(std::string& row, const std::optional<double>& amount) {
  put_text(row, amount ? bytes_of(*amount) : "");
}

// For words this short, a call of memcmp costs more than the comparison.
inline bool is_same(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return x == y; });
}

inline std::optional<double> read_amount(Cursor& in) {
  const std::string_view bytes = in.text();
  return bytes.empty() ? std::nullopt : std::optional(item_at<double>(bytes));
}

}  // namespace

uint32_t row_layout() {
  std::string keys;
  for_each_run_field([&](RunField field, auto /*member*/) { keys.append(field.key).append(","); });
  return checksum(keys);
}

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
  for_each_run_field([&](RunField /*field*/, auto member) {
    const auto& value = run.*member;
    using Value = std::decay_t<decltype(value)>;
    if constexpr (std::is_same_v<Value, std::string>) {
      if (member == &Run::run_id) return put_text(row, value);  // no two are alike
      put_word(value, dictionary, row);
    } else if constexpr (std::is_same_v<Value, RunState>) {
      put_word(value.name(), dictionary, row);
    } else if constexpr (std::is_integral_v<Value>) {
      put_number(row, value);
    } else {
      put_number(row, value ? static_cast<uint64_t>(*value) + 1 : 0);
    }
  });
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
  put_text(rows, row);
}

RunDecoder::RunDecoder(std::string_view dictionary, std::string_view rows) {
  rows_.reserve(kRowsPerBlock);
  for (Cursor in(dictionary); !in.at_end();) words_.push_back(in.text());
  for (Cursor in(rows); !in.at_end();) rows_.push_back(in.text());
}

inline std::string_view RunDecoder::next_word(Cursor& in) const {
  const uint64_t number = in.number();
  if (number >= words_.size()) fail("the index lacks a word");
  return words_[number];
}

inline void RunDecoder::read_word(Cursor& in, std::string& word) const {
  if (const std::string_view text = next_word(in); !is_same(word, text)) word = text;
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

[[gnu::flatten]] bool RunDecoder::read(size_t row, Run& run) const {
  if (row >= rows_.size()) fail("the index lacks a row");
  Cursor in(rows_[row]);
  for_each_run_field([&](RunField /*field*/, auto member) {
    auto& value = run.*member;
    using Value = std::decay_t<decltype(value)>;
    if constexpr (std::is_same_v<Value, std::string>) {
      if (member != &Run::run_id) return read_word(in, value);
      value = in.text();
    } else if constexpr (std::is_same_v<Value, RunState>) {
      if (const std::string_view name = next_word(in); !is_same(value.name(), name))
        value = RunState(name);
    } else if constexpr (std::is_integral_v<Value>) {
      value = static_cast<Value>(in.number());
    } else {
      const uint64_t number = in.number();
      value =
          number != 0 ? Value(static_cast<typename Value::value_type>(number - 1)) : std::nullopt;
    }
  });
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
  return true;
}

}  // namespace gpuidx::directory
