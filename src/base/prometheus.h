#pragma once

#include <string>
#include <vector>

namespace gpuidx {

// Gauges in Prometheus's text format. Their names get the prefix gpuidx_.
class Gauges {
 public:
  using Labels = std::vector<std::pair<const char*, std::string>>;

  // The samples that follow are this gauge's.
  void begin(const char* name, const char* help);
  void add(const Labels& labels, double value);

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace gpuidx
