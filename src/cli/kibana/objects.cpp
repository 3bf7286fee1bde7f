// In the format of Kibana 7.10, without Lens, which is what OpenSearch Dashboards takes too.

#include "cli/kibana/objects.h"

#include <fmt/core.h>

#include "base/json.h"
#include "record/run.h"
#include "store/elastic/documents.h"

namespace gpuidx::cli::kibana {
namespace {

constexpr const char* kPatternReference = "kibanaSavedObjectMeta.searchSourceJSON.index";

constexpr const char* kHeatMapLook =
    R"({"addLegend":true,"addTooltip":true,"colorSchema":"Reds","colorsNumber":6,)"
    R"("colorsRange":[],"enableHover":false,"invertColors":false,"legendPosition":"right",)"
    R"("percentageMode":false,"setColorRange":false,"times":[],"type":"heatmap",)"
    R"("valueAxes":[{"id":"ValueAxis-1","labels":{"color":"black","overwriteColor":false,)"
    R"("rotate":0,"show":true},"scale":{"defaultYExtents":false,"type":"linear"},"show":false,)"
    R"("type":"value"}]})";
constexpr const char* kColumnsLook =
    R"({"addLegend":true,"addTimeMarker":false,"addTooltip":true,)"
    R"("categoryAxes":[{"id":"CategoryAxis-1","labels":{"filter":false,"rotate":75,"show":true,)"
    R"("truncate":30},"position":"bottom","scale":{"type":"linear"},"show":true,"style":{},)"
    R"("title":{},"type":"category"}],"grid":{"categoryLines":false},"labels":{"show":false},)"
    R"("legendPosition":"right","seriesParams":[{"data":{"id":"1","label":"GPU hours"},)"
    R"("drawLinesBetweenPoints":true,"mode":"stacked","show":true,"showCircles":true,)"
    R"("type":"histogram","valueAxis":"ValueAxis-1"}],"thresholdLine":{"color":"#808080",)"
    R"("show":false,"style":"full","value":0,"width":1},"times":[],"type":"histogram",)"
    R"("valueAxes":[{"id":"ValueAxis-1","labels":{"filter":false,"rotate":0,"show":true,)"
    R"("truncate":30},"name":"LeftAxis-1","position":"left","scale":{"mode":"normal",)"
    R"("type":"linear"},"show":true,"style":{},"title":{"text":"GPU hours"},"type":"value"}]})";
constexpr const char* kTableLook =
    R"({"perPage":10,"percentageCol":"","showMetricsAtAllLevels":false,"showPartialRows":false,)"
    R"("showTotal":false,"sort":{"columnIndex":null,"direction":null},"totalFunc":"sum"})";

struct Pattern {
  const char* id;
  std::string title;
  Documents documents;
  const char* time_field;
};

std::vector<Pattern> patterns(const std::string& job_index) {
  const std::string state(elastic::kStateIndex);
  return {{"jobs", job_index.empty() ? "slurm*" : job_index, Documents::kJobs, "@end"},
          {"gpus", std::string(elastic::kGpuIndexPrefix) + "*", Documents::kGpus, "@end"},
          {"usage", elastic::index_of(Kind::kUsage, "*"), Documents::kUsage, "@end"},
          {"steps", elastic::index_of(Kind::kStep, "*"), Documents::kSteps, "@end"},
          {"state", state + "*", Documents::kState, ""},
          {"events", state, Documents::kState, "@start"}};
}

// What searches and charts have in common.
struct Panel {
  const char* id;
  const char* title;
  const char* description;
  const char* pattern;
  const char* query;
};

struct SavedSearch {
  Panel panel;
  const char* columns;
  const char* order;  // fields, each with - before it for the highest first
};

constexpr SavedSearch kSearches[] = {
    {{"finished-jobs", "finished jobs", "The job records. Search for a GPU as gpu_ids:n1_gpu2.",
      "jobs", ""},
     "cluster jobid username job_name state gpu_ids",
     "-@end"},
    {{"gpu-history", "one GPU's history", "Put your node and IDX into the query.", "gpus",
      R"(gpu_id.keyword:"n1_gpu0")"},
     "cluster jobid username job_name state exit_code @start",
     "-@end"},
    {{"job-gpus", "one job's GPUs",
      "Put your job id into the query, and widen the time range to its end.", "gpus", "jobid:1"},
     "cluster node gpu_index gpu_type share state @start",
     "node.keyword gpu_index"},
    {{"holders", "who holds each GPU",
      "As of the latest gpuidx census. An @seen of over an hour ago means that it has stopped.",
      "state", "kind.keyword:holder AND NOT status.keyword:removed"},
     "cluster node gpu_index gpu_type status jobids usernames @seen",
     "node.keyword gpu_index"},
    {{"failed-steps", "failed steps",
      "Each step on each node where a task failed. Needs spank_gpuidx.so.", "steps",
      R"(NOT exit_code.keyword:"0:0")"},
     "cluster jobid step_id username gpu_ids failed_gpu_ids exit_code failed_at",
     "-@end"},
    {{"health", "health events",
      "What the drivers reported, on held and free cards. gpuidx health says what to do.", "events",
      "kind.keyword:health"},
     "cluster gpu_id gpu_uuid event xid count ends detail",
     "-@start"},
    {{"drains", "drains", "What gpuidx drain and gpuidx resume have done.", "events",
      "action.keyword:(drain OR resume)"},
     "cluster node gpu_index action username reason",
     "-@start"}};

struct Aggregation {
  const char* schema;  // metric, or where its buckets go
  const char* type;
  const char* label;
  const char* field = "";
  int size = 0;  // of terms, which follow the first metric unless they are indices
  const char* if_missing = nullptr;
};

struct Chart {
  Panel panel;
  const char* type;
  const char* look;
  std::vector<Aggregation> aggregations;
};

std::vector<Chart> charts() {
  const Aggregation idle{"metric", "sum", "Idle GPU hours", "idle_seconds"};
  const Aggregation measured{"metric", "sum", "Measured GPU hours", "sampled_seconds"};
  const Aggregation hours{"metric", "sum", "GPU hours", "gpu_seconds"};
  const Aggregation cluster{"bucket", "terms", "Cluster", "cluster.keyword", 5};
  const Aggregation job{"bucket", "terms", "Job", "jobid", 50};
  const Aggregation user{"bucket", "terms", "User", "username.keyword", 50, "unknown"};
  const char* const needs_collector =
      "Needs gpuidx-node. Time that was not measured is in neither column.";
  return {
      // An axis has its values in the order in which they first come, so the indices go outside.
      {{"failures", "failed runs by node and index",
        "Click a card to see only its own. These are counts; gpuidx suspects gives the verdict.",
        "gpus", "state.keyword:(FAILED OR NODE_FAIL)"},
       "heatmap",
       kHeatMapLook,
       {{"metric", "count", "Failed runs"},
        {"split", "terms", "Cluster", "cluster.keyword", 5},
        {"segment", "terms", "IDX", "gpu_index", 64},
        {"group", "terms", "Node", "node.keyword", 25}}},
      {{"cards", "cards",
        "Click a card to see only its own, or type jobid:812 to see a job's cards.", "gpus", ""},
       "table",
       kTableLook,
       {{"metric", "count", "Runs"},
        hours,
        cluster,
        {"bucket", "terms", "GPU", "gpu_id.keyword", 2000}}},
      {{"job-list", "jobs", "The latest that have ended.", "gpus", ""},
       "table",
       kTableLook,
       {{"metric", "max", "End", "@end"},
        hours,
        cluster,
        {"bucket", "terms", "Job", "jobid", 200},
        user,
        {"bucket", "terms", "State", "state.keyword", 10}}},
      {{"hours", "GPU hours by user and type",
        "Finished runs with indices, each counted whole at its end.", "gpus", ""},
       "histogram",
       kColumnsLook,
       {hours,
        {"segment", "terms", "User", "username.keyword", 25},
        {"group", "terms", "Type", "gpu_type.keyword", 20, "untyped"}}},
      {{"idle-users", "idle time by user", needs_collector, "usage", "idle_seconds:*"},
       "table",
       kTableLook,
       {idle, measured, user}},
      {{"idle-jobs", "idle time by job", needs_collector, "usage", "idle_seconds:*"},
       "table",
       kTableLook,
       {idle, measured, cluster, job, user}}};
}

// Two to a row.
constexpr std::pair<const char*, const char*> kDashboard[] = {{"visualization", "failures"},
                                                              {"visualization", "cards"},
                                                              {"visualization", "job-list"},
                                                              {"search", "failed-steps"},
                                                              {"search", "health"},
                                                              {"search", "drains"},
                                                              {"visualization", "idle-users"},
                                                              {"visualization", "idle-jobs"},
                                                              {"visualization", "hours"},
                                                              {"search", "holders"}};

std::string vis_state_of(const Chart& chart) {
  json::Builder out;
  out.object().text("title", fmt::format("gpuidx: {}", chart.panel.title)).text("type", chart.type);
  out.raw("params", chart.look).array("aggs");
  int id = 0;
  for (const Aggregation& each : chart.aggregations) {
    out.object()
        .text("id", std::to_string(++id))
        .boolean("enabled", true)
        .text("schema", each.schema);
    out.text("type", each.type)
        .object("params")
        .text("customLabel", each.label)
        .text_if("field", each.field);
    if (each.size > 0) {
      const bool is_index = std::string_view(each.field) == "gpu_index";
      out.integer("size", each.size)
          .text("orderBy", is_index ? "_key" : "1")
          .text("order", is_index ? "asc" : "desc");
      out.boolean("otherBucket", false).boolean("missingBucket", each.if_missing != nullptr);
      out.text("missingBucketLabel", each.if_missing != nullptr ? each.if_missing : "Missing");
    }
    if (std::string_view(each.schema) == "split") out.boolean("row", false);
    out.end().end();
  }
  return out.finish();
}

class ObjectFile {
 public:
  explicit ObjectFile(std::string job_index) : job_index_(std::move(job_index)) {}

  void add(const Pattern& pattern) {
    begin("index-pattern", pattern.id, "7.6.0");
    out_.text("title", pattern.title);
    out_.text_if("timeFieldName", pattern.time_field).text("fields", fields_of(pattern.documents));
    out_.text("fieldFormatMap", formats_of(pattern.documents)).end().array("references");
    finish();
  }

  void add(const SavedSearch& search) {
    begin("search", search.panel.id, "7.9.3");
    out_.array("columns");
    for (const std::string_view column : split(search.columns, ' '))
      out_.text(json::Builder::kItem, column);
    out_.end().array("sort");
    for (const std::string_view field : split(search.order, ' ')) {
      const bool descends = field[0] == '-';
      out_.texts(json::Builder::kItem,
                 {std::string(field.substr(descends ? 1 : 0)), descends ? "desc" : "asc"});
    }
    out_.end();
    finish(search.panel);
  }

  void add(const Chart& chart) {
    begin("visualization", chart.panel.id, "7.10.0");
    out_.text("visState", vis_state_of(chart)).text("uiStateJSON", "{}");
    finish(chart.panel);
  }

  void add_dashboard() {
    json::Builder panels;
    panels.array();
    for (size_t i = 0; i < std::size(kDashboard); ++i) {
      const std::string index = std::to_string(i + 1);
      panels.object()
          .text("version", "7.10.0")
          .text("panelIndex", index)
          .raw("embeddableConfig", "{}");
      panels.text("panelRefName", fmt::format("panel_{}", i)).object("gridData").text("i", index);
      panels.integer("x", i % 2 * 24)
          .integer("y", i / 2 * 18)
          .integer("w", 24)
          .integer("h", 18)
          .end()
          .end();
    }
    begin("dashboard", "overview", "7.9.3");
    out_.text("title", "gpuidx: GPUs").text("panelsJSON", panels.finish());
    out_.text("description",
              "Click a card to see its jobs, failed steps and events. Type jobid:812 to see a "
              "job's cards.");
    out_.text("optionsJSON", R"({"hidePanelTitles":false,"useMargins":true})");
    out_.boolean("timeRestore", true).text("timeFrom", "now-30d").text("timeTo", "now");
    add_source("", false);
    for (size_t i = 0; i < std::size(kDashboard); ++i)
      refer(fmt::format("panel_{}", i), kDashboard[i].first, kDashboard[i].second);
    finish();
  }

  const std::string& text() const { return text_; }

 private:
  void begin(const char* type, const char* id, const char* stamp) {
    out_.object().text("type", type).text("id", fmt::format("gpuidx-{}", id));
    out_.object("migrationVersion").text(type, stamp).end().object("attributes");
  }

  // It is the last of the attributes, and the references follow.
  void add_source(const std::string& query, bool has_pattern) {
    json::Builder source;
    source.object()
        .raw("filter", "[]")
        .text_if("indexRefName", has_pattern ? kPatternReference : "");
    source.object("query").text("language", "lucene").text("query", query);
    out_.object("kibanaSavedObjectMeta").text("searchSourceJSON", source.finish()).end();
    out_.end().array("references");
  }

  void refer(const std::string& name, const char* type, const char* id) {
    out_.object()
        .text("name", name)
        .text("type", type)
        .text("id", fmt::format("gpuidx-{}", id))
        .end();
  }

  void finish(const Panel& panel) {
    const std::string_view pattern = panel.pattern;
    Strings terms;
    if (!job_index_.empty() && pattern != "jobs")
      terms.push_back("job_index.keyword:" + json::quote(job_index_));
    if (*panel.query != '\0') terms.emplace_back(panel.query);
    if (pattern == "gpus") {
      terms.push_back(fmt::format(R"(NOT (username.keyword:{} AND job_name.keyword:"{}"))",
                                  kDrainUser, kDrainJob));
    }
    out_.text("title", fmt::format("gpuidx: {}", panel.title))
        .text("description", panel.description);
    add_source(join(terms, " AND "), true);
    refer(kPatternReference, "index-pattern", panel.pattern);
    finish();
  }

  void finish() { text_ += out_.finish() + "\n"; }

  std::string job_index_;
  json::Builder out_;
  std::string text_;
};

}  // namespace

std::string saved_objects(const std::string& job_index) {
  ObjectFile file(job_index);
  for (const Pattern& pattern : patterns(job_index)) file.add(pattern);
  for (const SavedSearch& search : kSearches) file.add(search);
  for (const Chart& chart : charts()) file.add(chart);
  file.add_dashboard();
  return file.text();
}

}  // namespace gpuidx::cli::kibana
