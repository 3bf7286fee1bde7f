#pragma once

// Pieces of a page that needs no script and loads nothing. A parameter named `html` is markup;
// all other text is escaped here.

#include <string>
#include <vector>

#include "cli/output/table.h"

namespace gpuidx::cli::html {

// Safe between tags and inside a quoted attribute.
std::string escape(std::string_view text);

// <name class="classes" title="tooltip">html</name>. A newline in the tooltip is kept.
std::string element(std::string_view name, std::string_view classes, std::string_view html,
                    std::string_view tooltip = "");

std::string paragraph(std::string_view text);
std::string section(std::string_view id, std::string_view title, std::string_view html);
std::string table(const Table& content);
std::string page(std::string_view title, std::string_view html);

// 0.25, 12.5 or 12,345.
std::string amount(double value);

// `color` is a class of the style sheet.
struct Series {
  std::string name;
  std::string color;
};

std::string legend(const std::vector<Series>& series);

struct Bar {
  std::string label;
  std::vector<double> values;  // one for each series
  double outline = 0;          // what the values are a part of, if that is known
  std::string note;
};

// Stacked and lying. `unit` follows each value in the tooltips.
std::string bar_chart(const std::vector<Series>& series, const std::vector<Bar>& bars,
                      std::string_view unit);

// Stacked and standing, with an axis. A bar's note heads its tooltip.
std::string column_chart(const std::vector<Series>& series, const std::vector<Bar>& bars,
                         std::string_view outline_name);

}  // namespace gpuidx::cli::html
