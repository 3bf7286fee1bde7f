#include "base/prometheus.h"

#include <fmt/core.h>

#include "base/json.h"

namespace gpuidx {

void Gauges::begin(const char* name, const char* help) {
  name_ = name;
  text_ += fmt::format("# HELP gpuidx_{0} {1}.\n# TYPE gpuidx_{0} gauge\n", name, help);
}

void Gauges::add(const Labels& labels, double value) {
  Strings pairs;
  // Once control codes are spelled out, JSON and Prometheus escape alike.
  for (const auto& [label, text] : labels)
    pairs.push_back(fmt::format("{}={}", label, json::quote(printable(text))));
  text_ += fmt::format("gpuidx_{}{{{}}} {:.15g}\n", name_, join(pairs, ","), value);
}

}  // namespace gpuidx
