#include "import/key_values.h"

#include <cctype>

#include "base/error.h"

namespace gpuidx {
namespace {

constexpr std::pair<std::string_view, std::string_view> kColumnsOfKeys[] = {
    {"JobId", "jobidraw"},
    {"ArrayJobId", "arrayjobid"},
    {"ArrayTaskId", "arraytaskid"},
    {"HetJobId", "hetjobid"},
    {"HetJobOffset", "hetjoboffset"},
    {"PackJobId", "hetjobid"},
    {"PackJobOffset", "hetjoboffset"},
    {"JobState", "state"},
    {"Partition", "partition"},
    {"Account", "account"},
    {"QOS", "qos"},
    {"ExitCode", "exitcode"},
    {"DerivedExitCode", "derivedexitcode"},
    {"SubmitTime", "submit"},
    {"EligibleTime", "eligible"},
    {"StartTime", "start"},
    {"EndTime", "end"},
    {"RunTime", "elapsed"},
    {"NodeList", "nodelist"},
    {"NodeCnt", "nnodes"},
    {"ProcCnt", "ncpus"},
    {"NumCPUs", "ncpus"},
    {"Restarts", "restarts"},
    {"FailedNode", "failednode"},
    {"ReservationName", "reservation"},
    {"Reservation", "reservation"},
    {"WcKey", "wckey"},
    {"Cluster", "cluster"},
    {"Tres", "reqtres"},
    {"ReqTRES", "reqtres"},
    {"TRES", "alloctres"},
    {"AllocTRES", "alloctres"}};

bool is_key_letter(char c) {
  return std::isalpha(static_cast<unsigned char>(c)) || c == '_' || c == ':' || c == '/';
}

}  // namespace

KeyValues::KeyValues(std::string_view text) : text_(text) {
  for (size_t at = 0; at < text.size();
       at = std::min(text.size(), text.find_first_of(" \n", at)) + 1) {
    const std::string_view rest = text.substr(at);
    const size_t size = std::find_if_not(rest.begin(), rest.end(), is_key_letter) - rest.begin();
    if (size > 0 && rest.substr(size, 1) == "=") keys_.push_back(rest.substr(0, size));
  }
}

std::string_view KeyValues::value(size_t at, size_t until) const {
  const size_t from = keys_.at(at).data() - text_.data() + keys_[at].size() + 1;
  const size_t to = until < size() ? keys_[until].data() - text_.data() : text_.size();
  return trim(text_.substr(from, to - from));
}

size_t KeyValues::find_once(const std::vector<std::string_view>& keys) const {
  const auto first = std::search(keys_.begin(), keys_.end(), keys.begin(), keys.end());
  if (first == keys_.end()) fail("the record is cut short or damaged at {}=", keys[0]);
  if (std::search(first + 1, keys_.end(), keys.begin(), keys.end()) != keys_.end()) {
    fail("the record has {}= twice, so it may be forged", keys[0]);
  }
  return first - keys_.begin();
}

void KeyValues::add_cell(size_t at, SacctCells& cells) const {
  const auto add = [&](std::string_view column, std::string_view text) {
    if (cells.has(column)) fail("the record has {}= twice, so it may be forged", key(at));
    cells.add(column, std::string(text));
  };
  const std::string_view text = value(at);
  if (key(at) == "UserId" || key(at) == "GroupId") {  // ada(1000)
    const size_t open = text.rfind('(');
    if (open == text.npos || text.back() != ')') fail("'{:.40}' is not like ada(1000)", text);
    add(key(at) == "UserId" ? "user" : "group", text.substr(0, open));
    add(key(at) == "UserId" ? "uid" : "gid", text.substr(open + 1, text.size() - open - 2));
  }
  if (key(at) == "TimeLimit") add(contains(text, ':') ? "timelimit" : "timelimitraw", text);
  for (const auto& [name, column] : kColumnsOfKeys) {
    if (name != key(at)) continue;
    const bool is_unset = text.empty() || text == "(null)" ||
                          (name == "Cluster" && text == "unknown") ||
                          (name == "NumCPUs" && !to_uint32(text));  // a range until it starts
    add(column, !is_unset ? text : name == "NodeList" ? "None assigned" : "");
  }
}

void add_job_label(SacctCells& cells) {
  if (cells.has("arrayjobid")) {
    const std::string_view task = cells["arraytaskid"];
    cells.add("jobid", fmt::format("{}_{}", cells["arrayjobid"], to_uint32(task) ? task : "[]"));
  } else if (cells.has("hetjobid")) {
    cells.add("jobid",
              fmt::format("{}+{}", cells["hetjobid"], cells.count("hetjoboffset").value_or(0)));
  }
}

}  // namespace gpuidx
