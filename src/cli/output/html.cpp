#include "cli/output/html.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace gpuidx::cli::html {
namespace {

constexpr std::string_view kStyle = R"(
:root{color-scheme:light dark;--page:#f4f5f7;--card:#fff;--ink:#1b2330;--dim:#5b6676;--line:#dfe3e9;
--soft:#e9ecf1;--blue:#2563c9;--alarm:#c62828}
@media(prefers-color-scheme:dark){:root{--page:#12161c;--card:#1b212a;--ink:#e6eaf0;--dim:#9aa5b4;
--line:#333c49;--soft:#2b333f;--blue:#3f7fe6;--alarm:#ff6b6b}}
*{box-sizing:border-box;print-color-adjust:exact}
body{margin:0 auto;padding:24px 16px;max-width:1120px;background:var(--page);color:var(--ink);
font:14px/1.45 system-ui,sans-serif;font-variant-numeric:tabular-nums;overflow-wrap:anywhere}
h1{margin:0;font-size:24px}h2{margin:0 0 8px;font-size:16px}p{margin:0 0 10px;color:var(--dim)}
section,.tile{background:var(--card);border:1px solid var(--line);border-radius:8px;padding:16px;
margin:12px 0;min-width:0}
.tiles,.pair{display:grid;gap:0 12px;grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}
.pair{grid-template-columns:repeat(auto-fit,minmax(min(400px,100%),1fr))}
.tiles .tile,.pair section{margin:0 0 12px}.tiles+section,.pair+section{margin-top:0}
.tile{color:var(--dim)}.tile b{display:block;font-size:26px;color:var(--ink)}
.tile.alarm b{color:var(--alarm)}
dl{display:grid;grid-template-columns:max-content 1fr;gap:8px 20px;margin:0 0 10px}dt{font-weight:600}dd{margin:0}
@media(max-width:640px){dl{grid-template-columns:1fr;gap:0}dd{margin-bottom:8px}}
#caveats{border-left:4px solid #e0a010}ul{margin:0;padding-left:18px}
.scroll{overflow-x:auto;margin-bottom:10px}#before table{max-width:640px}table{border-collapse:collapse;width:100%}
th,td{padding:5px 10px;text-align:left;border-bottom:1px solid var(--line);overflow-wrap:normal}
th{color:var(--dim)}
.number{text-align:right;white-space:nowrap}.whole{white-space:nowrap}
.legend{display:flex;flex-wrap:wrap;gap:2px 16px;margin:10px 0 0;color:var(--dim)}
.legend i{display:inline-block;width:11px;height:11px;margin-right:6px;border-radius:2px}
.bars{display:grid;grid-template-columns:fit-content(30%) 1fr auto;gap:6px 10px;align-items:center}
.label{overflow:hidden;text-overflow:ellipsis;white-space:nowrap}
.bar{display:flex;height:16px}.bar i{display:block}
.plot{position:relative;height:220px;margin:18px 0 26px 44px;display:flex;gap:1px}
.rule{position:absolute;left:0;right:0;border-top:1px solid var(--line)}
.rule b,.column b{position:absolute;font-size:12px;font-weight:400;color:var(--dim);white-space:nowrap}
.rule b{right:100%;top:-9px;padding-right:6px}.column b{top:100%;left:0;padding-top:4px}
.column{position:relative;flex:1;min-width:0;display:flex;flex-direction:column-reverse}
.column:hover{opacity:.75}
@media(max-width:640px){.column b.minor{display:none}.plot{gap:0}}
.map{display:grid;gap:5px 20px;grid-template-columns:repeat(auto-fill,minmax(min(330px,100%),1fr))}
.node{display:flex;gap:6px}.node .label{flex:0 0 84px;line-height:26px}
.gpus{display:flex;flex-wrap:wrap;gap:2px}
.gpus i{width:26px;height:26px;border-radius:4px;font:11px/26px system-ui,sans-serif;text-align:center}
.s0,.s1,.s2,.s3,.s4,.s5,.s6,.other,.hidden,.down,.heat4,.heat5{color:#fff}
.s0{background:var(--blue)}.s1{background:#c9650a}.s2{background:#12866f}.s3{background:#8a4fc7}
.s4{background:#b83c82}.s5{background:#6f7d12}.s6{background:#1481a3}.other{background:#75675a}
.hidden{background:#566170}.spare,.heat0{background:var(--soft)}.unused{background:#e0a010}
.faint{background:#9db8e3}.down{background:#b23a3a}
.unknown{background:repeating-linear-gradient(135deg,var(--line) 0 3px,var(--card) 3px 6px)}
.heat1{background:#d5e3f8}.heat2{background:#aac6f0}.heat3{background:#77a3e6}
.heat4{background:#3570d0}.heat5{background:#17418c}.heat1,.heat2,.heat3{color:#1b2330}
.suspect{outline:2px solid var(--alarm);box-shadow:inset 0 0 0 1px var(--card);z-index:1}
@media print{:root{--page:#fff}body{padding:0;font-size:12px}.scroll{overflow:visible}th,td{padding:3px 4px}
section:not(#table,#load,#holders),tr,.node{break-inside:avoid}h2{break-after:avoid}}
)";

double stacked_sum(const Bar& bar) {
  return std::accumulate(bar.values.begin(), bar.values.end(), 0.0);
}

double longest_bar(const std::vector<Bar>& bars) {
  double longest = 0;
  for (const Bar& bar : bars) longest = std::max({longest, bar.outline, stacked_sum(bar)});
  return longest;
}

// `side` is width or height.
std::string stacked_blocks(const std::vector<Series>& series, const Bar& bar, const char* side,
                           double whole) {
  std::string blocks;
  const auto add = [&](const std::string& color, double value) {
    if (value <= 0) return;
    blocks +=
        fmt::format(R"(<i class="{}" style="{}:{:.2f}%"></i>)", color, side, 100 * value / whole);
  };
  for (size_t i = 0; i < series.size(); ++i) add(series[i].color, bar.values[i]);
  add("spare", bar.outline - stacked_sum(bar));
  return blocks;
}

std::string stacked_tooltip(std::string text, const std::vector<Series>& series, const Bar& bar,
                            std::string_view unit) {
  for (size_t i = 0; i < series.size(); ++i) {
    if (bar.values[i] > 0) {
      text += fmt::format("\n{}: {} {}", series[i].name, amount(bar.values[i]), unit);
    }
  }
  return text;
}

// 1, 2 or 5 times a power of ten, so that about four steps reach `top`.
double axis_step(double top) {
  const double power = std::pow(10, std::floor(std::log10(top / 4)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 5 >= top) return factor * power;
  }
  return 10 * power;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    escaped +=
        contains(std::string_view("&<>\"'"), c) ? fmt::format("&#{:d};", c) : std::string(1, c);
  }
  return escaped;
}

std::string element(std::string_view name, std::string_view classes, std::string_view html,
                    std::string_view tooltip) {
  Strings lines;
  for (const std::string_view line : split(tooltip, '\n')) lines.push_back(escape(line));
  return fmt::format("<{0}{1}{2}>{3}</{0}>", name,
                     classes.empty() ? "" : fmt::format(" class=\"{}\"", escape(classes)),
                     lines.empty() ? "" : fmt::format(" title=\"{}\"", join(lines, "&#10;")), html);
}

std::string paragraph(std::string_view text) { return element("p", "", escape(text)); }

std::string section(std::string_view id, std::string_view title, std::string_view html) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", escape(id), escape(title),
                     html);
}

std::string table(const Table& content) {
  const auto row_of = [&](const char* tag, const Strings& cells) {
    // In the order of Column::Content.
    constexpr const char* kClasses[] = {"", "number", "", "whole"};
    std::string row;
    for (size_t i = 0; i < cells.size(); ++i) {
      row += element(tag, kClasses[content.content_of(i)], escape(cells.at(i)));
    }
    return element("tr", "", row) + "\n";
  };
  std::string lines = row_of("th", content.header());
  for (const Strings& cells : content.rows()) lines += row_of("td", cells);
  return element("div", "scroll", element("table", "", lines));
}

std::string page(std::string_view title, std::string_view html) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escape(title), kStyle, html);
}

std::string amount(double value) {
  if (value > 0 && value < 0.001) return "<0.001";
  if (value < 100) return fmt::format("{:.{}g}", value, value < 1 ? 2 : 3);
  std::string digits = fmt::format("{:.0f}", value);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string legend(const std::vector<Series>& series) {
  std::string items;
  for (const Series& each : series) {
    items += element("span", "", element("i", each.color, "") + escape(each.name));
  }
  return element("div", "legend", items);
}

std::string bar_chart(const std::vector<Series>& series, const std::vector<Bar>& bars,
                      std::string_view unit) {
  const double longest = longest_bar(bars);
  std::string rows;
  for (const Bar& bar : bars) {
    const std::string tooltip = stacked_tooltip(bar.label, series, bar, unit);
    rows += element("span", "label", escape(bar.label), bar.label);
    rows += element("span", "bar", stacked_blocks(series, bar, "width", longest), tooltip);
    rows += element("span", "number", escape(bar.note)) + "\n";
  }
  std::vector<Series> present;
  for (size_t i = 0; i < series.size(); ++i) {
    const auto has_value = [&](const Bar& bar) { return bar.values[i] > 0; };
    if (std::any_of(bars.begin(), bars.end(), has_value)) present.push_back(series[i]);
  }
  return element("div", "bars", rows) + legend(present);
}

std::string column_chart(const std::vector<Series>& series, const std::vector<Bar>& bars,
                         std::string_view outline_name) {
  constexpr size_t kLabels = 8;
  const double highest = std::max(longest_bar(bars), 0.01);
  const double step = axis_step(highest);
  const int steps = static_cast<int>(std::ceil(highest / step - 1e-9));
  std::string plot;
  for (int i = 0; i <= steps; ++i) {
    plot += fmt::format(R"(<div class="rule" style="bottom:{:.2f}%"><b>{}</b></div>)",
                        100.0 * i / steps, amount(i * step));
  }
  const size_t every = (bars.size() + kLabels - 1) / kLabels;
  bool has_outline = false;
  for (size_t i = 0; i < bars.size(); ++i) {
    const Bar& bar = bars[i];
    std::string blocks = stacked_blocks(series, bar, "height", steps * step);
    if (i % every == 0 && i + every / 2 < bars.size()) {
      blocks += element("b", i / every % 2 == 0 ? "" : "minor", escape(bar.label));
    }
    plot += element("div", "column", blocks, stacked_tooltip(bar.note, series, bar, "GPUs")) + "\n";
    has_outline |= bar.outline > 0;
  }
  std::vector<Series> shown = series;
  if (has_outline) shown.push_back({std::string(outline_name), "spare"});
  return element("div", "plot", plot) + legend(shown);
}

}  // namespace gpuidx::cli::html
