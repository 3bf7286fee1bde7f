#include "cli/report/page.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/local_time.h"
#include "cli/output/html.h"

namespace gpuidx::cli {
namespace {

// Takes GPUs in order of cluster and node.
class MapDrawing {
 public:
  explicit MapDrawing(const Outlined& suspects) : suspects_(suspects) {}

  void add(const std::string& cluster, const Gpu& gpu, const std::string& color,
           const std::string& details) {
    if (nodes_.empty() || nodes_.back().cluster != cluster || nodes_.back().name != gpu.node) {
      nodes_.push_back({cluster, gpu.node, ""});
    }
    const bool is_suspect =
        suspects_.count({cluster, gpu.id()}) + suspects_.count({cluster, gpu.node}) > 0;
    has_suspect_ |= is_suspect;
    nodes_.back().cells +=
        html::element("i", color + (is_suspect ? " suspect" : ""), std::to_string(gpu.index),
                      gpu.label() + (is_suspect ? " (suspect)" : "") + details);
  }

  std::string finish(std::vector<html::Series> legend) const {
    if (nodes_.empty()) return html::paragraph("No GPUs with known indices.");
    const bool names_clusters = nodes_.front().cluster != nodes_.back().cluster;
    std::string maps;
    std::string rows;
    for (auto node = nodes_.begin(); node != nodes_.end(); ++node) {
      rows += html::element("div", "node",
                            html::element("span", "label", html::escape(node->name), node->name) +
                                html::element("span", "gpus", node->cells)) +
              "\n";
      if (node + 1 != nodes_.end() && node[1].cluster == node->cluster) continue;
      if (names_clusters) maps += html::element("h3", "", html::escape(node->cluster));
      maps += html::element("div", "map", std::exchange(rows, ""));
    }
    if (has_suspect_) legend.push_back({"suspect", "suspect"});
    return maps + html::legend(legend);
  }

 private:
  struct Node {
    std::string cluster;
    std::string name;
    std::string cells;
  };

  const Outlined& suspects_;
  std::vector<Node> nodes_;
  bool has_suspect_ = false;
};

// Those with the most GPUs first.
Strings ranked_holders(const HolderMap& map) {
  std::map<std::string, double> gpus;
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& gpu : node.gpus) {
      if (gpu.state == MapGpu::kHeld && !gpu.holders.empty()) {
        ++gpus[map.runs[gpu.holders[0].run].username];
      }
    }
  }
  Strings users;
  for (const auto& [user, count] : gpus) users.push_back(user);
  std::stable_sort(users.begin(), users.end(), [&](auto& a, auto& b) { return gpus[a] > gpus[b]; });
  return users;
}

std::string describe_holders(const HolderMap& map, const MapGpu& gpu) {
  std::string text = gpu.type.empty() ? "" : " " + printable(gpu.type);
  for (const MapHolder& holder : gpu.holders) {
    const Run& run = map.runs[holder.run];
    text += fmt::format("\n{} {} of {}, since {}", job_label(run), printable(run.job_name),
                        printable(run.username), format_local_time(run.start));
    if (holder.share < 1) text += fmt::format(" ({:.0f}% of it)", 100 * holder.share);
  }
  return gpu.state == MapGpu::kHeld ? text : text + "\n" + look_of(gpu.state).meaning;
}

}  // namespace

std::string series_color(size_t rank) {
  return rank < kSeriesColors ? fmt::format("s{}", rank) : "other";
}

std::string holder_map_html(const HolderMap& map, const Outlined& suspects) {
  const Strings users = ranked_holders(map);
  std::map<std::string, std::string> colors;
  std::vector<html::Series> legend;
  for (size_t rank = 0; rank < users.size(); ++rank) {
    colors[users[rank]] = series_color(rank);
    if (rank > kSeriesColors) continue;
    legend.push_back({rank < kSeriesColors ? users[rank] : "other users", series_color(rank)});
  }
  MapDrawing drawing(suspects);
  std::set<MapGpu::State> states;
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& gpu : node.gpus) {
      const bool has_user = gpu.state == MapGpu::kHeld && !gpu.holders.empty();
      if (!has_user) states.insert(gpu.state);
      drawing.add(
          node.cluster, {node.name, gpu.index},
          has_user ? colors[map.runs[gpu.holders[0].run].username] : look_of(gpu.state).color,
          describe_holders(map, gpu));
    }
  }
  for (const MapGpu::State state : states)
    legend.push_back({look_of(state).meaning, look_of(state).color});
  return drawing.finish(legend);
}

std::string load_map_html(const Report& by_gpu, const Outlined& suspects) {
  constexpr int kShades = 5;
  MapDrawing drawing(suspects);
  for (const ReportRow& row : by_gpu.rows) {
    if (!row.gpu_index) continue;
    const Window window = by_gpu.period_of(row);
    const double whole = row.has_capacity() ? row.reported_seconds : window.to - window.from;
    const double load = std::min(1.0, row.gpu_seconds / whole);
    std::string details = fmt::format("\nheld for {} hours, {:.0f}% of the time",
                                      html::amount(row.gpu_seconds / kHour), 100 * load);
    if (row.down_seconds > 0) {
      details += fmt::format("\ndown for {} hours", html::amount(row.down_seconds / kHour));
    }
    drawing.add(row.cluster, {row.node, *row.gpu_index},
                fmt::format("heat{:.0f}", std::ceil(load * kShades)), details);
  }
  std::vector<html::Series> legend{{"never held", "heat0"}};
  for (int shade = 1; shade <= kShades; ++shade) {
    legend.push_back({fmt::format("to {}%", 100 * shade / kShades), fmt::format("heat{}", shade)});
  }
  return drawing.finish(legend);
}

}  // namespace gpuidx::cli
