# Reads saved objects, slurped, as Kibana does.

def object($type; $id): first(.[] | select(.type == $type and .id == $id));
def source: .attributes.kibanaSavedObjectMeta.searchSourceJSON | fromjson;
def aggs: .attributes.visState // "{}" | fromjson | .aggs // [];
def panels: .attributes.panelsJSON // "[]" | fromjson;
def reference($name): first(.references[] | select(.name == $name));

def pattern($all):
  reference(source.indexRefName).id as $id | $all | object("index-pattern"; $id).attributes;

def metrics:
  map(select(.schema == "metric" and .type != "count") | {(.id): {(.type): {field: .params.field}}})
  | add // {};

def nested_buckets($buckets):
  if $buckets == [] then metrics else
    $buckets[0] as {$id, $type, $params}
    | (if any(.[]; .id == $params.orderBy and .type == "count") then "_count" else $params.orderBy end) as $by
    | metrics + {($id): {
        ($type): ({field: $params.field, size: $params.size, order: {($by): $params.order}}
                  + if $params.missingBucket then {missing: $params.missingBucketLabel} else {} end),
        aggs: nested_buckets($buckets[1:])}}
  end;

# The search body of a saved search or a visualization, with a filter and a time range on top.
def request($all; $filter; $range):
  {query: {bool: {filter: [
     $filter,
     (pattern($all).timeFieldName // empty | {range: {(.): $range}}),
     (source.query.query | select(. != "") | {query_string: {query: ., analyze_wildcard: true}})]}}}
  + if .type == "search" then {size: 500, sort: [.attributes.sort[] | {(.[0]): .[1]}]}
    else {size: 0, aggs: (aggs | nested_buckets(map(select(.schema != "metric"))))} end;

def bucket_rows($aggs; $buckets):
  if $buckets == [] then
    [($aggs[] | select(.schema == "metric")) as $metric
     | if $metric.type == "count" then .doc_count else .[$metric.id].value end]
  else .[$buckets[0].id].buckets[] | [.key] + bucket_rows($aggs; $buckets[1:]) end;

# What the object would show of the server's answer, a line for each row.
def rows($object):
  if $object.type == "search" then .hits.hits[]._source | [.[$object.attributes.columns[]]]
  else ($object | aggs) as $aggs | .aggregations | bucket_rows($aggs; $aggs | map(select(.schema != "metric")))
  end | map(tostring) | join(" ");

# What both Kibana and Dashboards accept: the stamp of each type, and its attributes.
def accepted: {
  "index-pattern": {stamp: "7.6.0", needs: ["title", "fields"], may: ["timeFieldName", "fieldFormatMap"]},
  search: {stamp: "7.9.3", needs: ["title", "columns", "sort", "kibanaSavedObjectMeta"],
           may: ["description", "hits", "version"]},
  visualization: {stamp: "7.10.0", needs: ["title", "visState", "uiStateJSON", "kibanaSavedObjectMeta"],
                  may: ["description", "version"]},
  dashboard: {stamp: "7.9.3", needs: ["title", "panelsJSON", "optionsJSON", "kibanaSavedObjectMeta"],
              may: ["description", "hits", "version", "timeRestore", "timeFrom", "timeTo"]}};

def overlap($a; $b): $a.x < $b.x + $b.w and $b.x < $a.x + $a.w and $a.y < $b.y + $b.h and $b.y < $a.y + $a.h;

def own_faults($all):
  accepted[.type] as $rule
  | (select(keys != ["attributes", "id", "migrationVersion", "references", "type"]) | "wrong members"),
    (select(.migrationVersion != {(.type): $rule.stamp}) | "wrong stamp"),
    ($rule.needs - (.attributes | keys) | .[] | "lacks \(.)"),
    ((.attributes | keys) - $rule.needs - $rule.may | .[] | "has \(.)"),
    (.attributes | .fieldFormatMap, .uiStateJSON, .optionsJSON | values | fromjson | empty),
    (.references[] | . as $to | select(any($all[]; .type == $to.type and .id == $to.id) | not)
     | "refers to no \(.id)"),
    (select([(select(.type != "index-pattern") | source.indexRefName // empty), panels[].panelRefName]
            != [.references[].name]) | "has references that differ from their uses"),
    (select(.type != "index-pattern" and source.query.language != "lucene") | "is not in Lucene's syntax"),
    ([panels[].gridData] as $grid | $grid[] as $a | $grid[] | select(.i != $a.i and overlap(.; $a))
     | "has panel \(.i) over another"),
    (panels[] | select(.gridData.x + .gridData.w > 48 or .gridData.i != .panelIndex) | "has a stray panel"),
    (select(.type == "search" or .type == "visualization")
     | [.attributes.columns[]?, .attributes.sort[]?[0], (aggs[].params.field // empty)]
       - [pattern($all).fields | fromjson[].name] | .[] | "uses the unlisted field \(.)");

def faults:
  . as $all
  | (group_by(.id)[] | select(length > 1) | "\(.[0].id) is there twice"),
    (.[] | "\(.id) \(own_faults($all))");

# Of a search's answer and the server's field_caps: the stored fields that a pattern lacks or mistakes.
def wrongly_listed($listed):
  .[1].fields as $known
  | [.[0].hits.hits[]._source | del(.gpu_alloc) | paths(scalars) | map(strings) | join(".")] | unique
  | if . == [] then "no documents" else
      .[] | . as $name | [$listed[] | select(.name == $name)][0] as $field
      | ($known[$name] | keys[0] | sub("float"; "double")) as $type
      | select($field == null or ($field.aggregatable and $field.esTypes != [$type]))
    end;
