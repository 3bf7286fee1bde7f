#pragma once

#include <fmt/core.h>

#include "base/json.h"

namespace gpuidx {

// Gauges in Prometheus's text format. Their names get the prefix gpuidx_.
class Gauges {
 public:
  using Labels = std::vector<std::pair<const char*, std::string>>;

  // The samples that follow are this gauge's.
  void begin(const char* name, const char* help) {
    name_ = name;
    text_ += fmt::format("# HELP gpuidx_{0} {1}.\n# TYPE gpuidx_{0} gauge\n", name, help);
  }

  void add(const Labels& labels, double value) {
    Strings pairs;
    // Once control codes are spelled out, JSON and Prometheus escape alike.
    for (const auto& [label, text] : labels)
      pairs.push_back(fmt::format("{}={}", label, json::quote(printable(text))));
    text_ += fmt::format("gpuidx_{}{{{}}} {:.15g}\n", name_, join(pairs, ","), value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace gpuidx
