#include "cli/views/who_output.h"

#include <fmt/core.h>

#include <map>

#include "base/local_time.h"
#include "query/usage_records.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kMostJobsInCell = 2;

struct WhoRow {
  const MapNode* node;
  const MapGpu* gpu;        // null for GPUs without known indices
  const MapHolder* holder;  // null if none is known
  const Card* card;

  std::string_view status() const {
    return state_name(holder != nullptr ? MapGpu::kHeld : gpu->state);
  }
  std::string health() const { return gpu != nullptr ? gpu->health : ""; }
};

bool spans_clusters(const HolderMap& map) {
  return !map.nodes.empty() && map.nodes.front().cluster != map.nodes.back().cluster;
}

std::string grid_cell(const HolderMap& map, const MapGpu& gpu) {
  Strings labels;
  for (const MapHolder& holder : gpu.holders) labels.push_back(job_label(map.runs[holder.run]));
  if (labels.size() > kMostJobsInCell) labels = {fmt::format("({} jobs)", labels.size())};
  if (gpu.state != MapGpu::kHeld) labels.emplace_back(look_of(gpu.state).sign);
  return join(labels, ",") + (gpu.health.empty() ? "" : "!");
}

std::string types_of(const MapNode& node) {
  Strings types = node.types;
  for (const MapGpu& gpu : node.gpus) {
    if (!gpu.type.empty() && !contains(types, gpu.type)) types.push_back(gpu.type);
  }
  return join(types, ",");
}

std::vector<WhoRow> who_rows(const HolderMap& map, const health::CardHistory& cards) {
  std::vector<WhoRow> rows;
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& gpu : node.gpus) {
      const Card* card = cards.at(node.cluster, {node.name, gpu.index}, map.time);
      for (const MapHolder& holder : gpu.holders) rows.push_back({&node, &gpu, &holder, card});
      if (gpu.state != MapGpu::kHeld) rows.push_back({&node, &gpu, nullptr, card});
    }
    for (const MapHolder& holder : node.unplaced) {
      rows.push_back({&node, nullptr, &holder, nullptr});
    }
  }
  return rows;
}

std::string who_row_to_json(const HolderMap& map, const WhoRow& row) {
  json::Builder out;
  out.object().text("node", row.node->name).text_if("node_state", row.node->state);
  out.text("status", row.status());
  if (row.gpu != nullptr) {
    out.integer("gpu_index", row.gpu->index).text_if("gpu_type", row.gpu->type);
    out.text("gpu_id", Gpu{row.node->name, row.gpu->index}.id()).text_if("health", row.gpu->health);
  }
  if (row.card != nullptr) {
    out.text_if("gpu_uuid", row.card->uuid).text_if("pci_address", row.card->pci_address);
    out.text_if("device_file", row.card->device_file);
  }
  if (row.holder == nullptr) return out.text("cluster", row.node->cluster).finish();
  add_run_heading(out, map.runs[row.holder->run]);
  out.text("gres", row.holder->gres);
  if (row.holder->share > 0) out.number(row.gpu != nullptr ? "share" : "gpus", row.holder->share);
  return out.finish();
}

std::string gpus_or_unknown(double gpus) { return gpus > 0 ? fmt::format("{:.7g}", gpus) : "?"; }

Fields who_fields(const HolderMap& map, const WhoRow& row) {
  const bool is_held = row.holder != nullptr;
  const Run none;
  const Run& run = is_held ? map.runs[row.holder->run] : none;
  const Card card = row.card != nullptr ? *row.card : Card();
  const std::string index = row.gpu != nullptr ? std::to_string(row.gpu->index) : "?";
  return {{{"GPU"}, row.node->name + ":" + index},
          {{"Node"}, row.node->name},
          {{"IDX", Column::kWhole}, index},
          {{"Type"}, row.gpu != nullptr ? row.gpu->type : ""},
          {{"Status"}, std::string(row.status())},
          {{"NodeState"}, row.node->state},
          {{"Cluster"}, row.node->cluster},
          {{"UUID"}, card.uuid},
          {{"PCI"}, card.pci_address},
          {{"Device"}, card.device_file},
          {{"JobID"}, is_held ? job_label(run) : ""},
          {{"JobName"}, run.job_name},
          {{"User"}, run.username},
          {{"Account"}, run.account},
          {{"Partition"}, run.partition},
          {{"Start"}, is_held ? format_local_time(run.start) : ""},
          {{"End"}, is_held ? format_local_time(run.is_live() ? 0 : run.end) : ""},
          {{"State"}, run.state.name()},
          {{"GPUs", Column::kNumber}, is_held ? gpus_or_unknown(row.holder->share) : ""},
          {{"Health"}, row.health()}};
}

}  // namespace

Table make_who_table(const Arguments& arguments, const std::string& default_format) {
  const MapNode node;
  const MapGpu gpu;
  return {arguments, headings_of(who_fields({}, {&node, &gpu, nullptr, nullptr})), default_format};
}

void print_gpu_grid(const HolderMap& map) {
  size_t widest = 0;
  for (const MapNode& node : map.nodes) widest = std::max(widest, node.gpus.size());
  const bool has_states = std::any_of(map.nodes.begin(), map.nodes.end(),
                                      [](const MapNode& node) { return !node.state.empty(); });
  std::vector<Column> columns = {{"Cluster"}, {"Node"}, {"State"}, {"Type"}};
  const size_t first = columns.size();
  std::string format = fmt::format("{}Node,{}Type", spans_clusters(map) ? "Cluster," : "",
                                   has_states ? "State," : "");
  for (size_t index = 0; index < widest; ++index) {
    format += "," + columns.emplace_back(Column{std::to_string(index)}).name;
  }
  Table grid(columns, format);
  std::map<MapGpu::State, size_t> counts;
  size_t sick = 0;
  for (const MapNode& node : map.nodes) {
    Cells cells = {node.cluster, node.name, node.state, types_of(node)};
    cells.resize(columns.size());
    for (const MapGpu& gpu : node.gpus) {
      cells[first + gpu.index] = grid_cell(map, gpu);
      ++counts[gpu.state];
      sick += gpu.health.empty() ? 0 : 1;
    }
    grid.add(cells);
  }
  grid.print();
  Strings key;
  for (const auto& [state, count] : counts) {
    const StateLook& look = look_of(state);
    key.push_back(state == MapGpu::kHeld
                      ? fmt::format("{} held", count)
                      : fmt::format("{} {} ({})", count, look.meaning, look.sign));
  }
  if (sick > 0) key.push_back(fmt::format("{} sick (!): see gpuidx health", sick));
  if (!key.empty()) fmt::print("\n{}\n", join(key, ", "));
}

void print_gpu_holders(const HolderMap& map) {
  std::map<size_t, double> held;
  for (const WhoRow& row : who_rows(map, health::CardHistory())) {
    if (row.holder != nullptr) held[row.holder->run] += row.holder->share;
  }
  if (held.empty()) return;
  std::vector<std::pair<size_t, double>> ordered(held.begin(), held.end());
  std::sort(ordered.begin(), ordered.end(), [&](const auto& a, const auto& b) {
    return natural_less(job_label(map.runs[a.first]), job_label(map.runs[b.first]));
  });
  Table table({{"Cluster"}, {"JobID"}, {"User"}, {"GPUs", Column::kNumber}, {"Start"}, {"JobName"}},
              spans_clusters(map) ? "all" : "JobID,User,GPUs,Start,JobName");
  for (const auto& [position, gpus] : ordered) {
    const Run& run = map.runs[position];
    table.add({run.cluster, job_label(run), run.username, gpus_or_unknown(gpus),
               format_local_time(run.start), run.job_name});
  }
  fmt::print("\n");
  table.print();
}

void print_gpu_list(const Arguments& arguments, const HolderMap& map,
                    const health::CardHistory& cards) {
  const std::vector<WhoRow> rows = who_rows(map, cards);
  const bool knows_cards =
      std::any_of(rows.begin(), rows.end(), [](const WhoRow& row) { return row.card != nullptr; });
  const bool is_for_people = make_who_table(arguments).is_for_people();
  const bool shows_cards = knows_cards || !is_for_people;
  const bool shows_health =
      is_for_people && std::any_of(rows.begin(), rows.end(),
                                   [](const WhoRow& row) { return !row.health().empty(); });
  Table table = make_who_table(
      arguments, fmt::format("{}GPU,Type,Status,JobID,User,GPUs,Start,End{}{}",
                             spans_clusters(map) ? "Cluster," : "", shows_cards ? ",UUID,PCI" : "",
                             shows_health ? ",Health" : ""));
  const auto to_json = [&](const WhoRow& row) { return who_row_to_json(map, row); };
  table.print(
      rows, [&](const WhoRow& row) { return who_fields(map, row); }, to_json);
}

}  // namespace gpuidx::cli
