#include "store/elastic/gpu_sums.h"

#include <map>

#include "store/elastic/documents.h"
#include "store/elastic/run_query.h"

namespace gpuidx::elastic {
namespace {

// Runs that ended since may still be arriving, while the several requests of one answer are made.
constexpr Time kSettlingTime = 5 * kMinute;

// The filter as exact clauses, apart from what selects GPUs within a run.
struct Selection {
  Clause records;
  Clause documents;
};

std::optional<Selection> select_exactly(const RunFilter& filter, const Grouping& grouping,
                                        const Search& jobs) {
  // A few jobs are read faster than summed.
  if (!filter.jobs.empty() || !filter.run_ids.empty()) return std::nullopt;
  Clauses both{touching(filter.window), time_before("@end", now() - kSettlingTime)};
  Clauses unwanted;
  for (const GroupKey* key : run_keys(grouping)) {
    if (!key->is_in_gpu_documents) return std::nullopt;
    unwanted.push_back(unsearchable(key->json_key));
  }
  // An owner without a name goes by a number, which GPU documents lack.
  if (grouping.by.count(Dimension::kUser) != 0) both.push_back(exists("username"));
  const NameSet partitions =
      values_naming(filter.partitions, jobs, touching(filter.window), "partition",
                    [](auto& list) { return Strings{first_partition(list)}; });
  // GPU documents lack the group and the numeric ids; find_summable_days then finds them wanting.
  const std::tuple<const char*, const NameSet&, const char*> named[] = {
      {"cluster", filter.clusters, nullptr},    {"username", filter.users, "user_id"},
      {"groupname", filter.groups, "group_id"}, {"account", filter.accounts, nullptr},
      {"partition", partitions, nullptr},       {"qos", filter.qos, nullptr},
      {"job_name", filter.job_names, nullptr},  {"state", filter.states, nullptr},
  };
  for (const auto& [field, names, id_field] : named) {
    if (names.empty()) continue;
    if (!can_search_for(names)) return std::nullopt;
    Clauses either{text_in(field, names)};
    if (id_field != nullptr) either.push_back(number_in(id_field, numeric_ids(names)));
    both.push_back(any_of(either));
  }
  if (!can_search_for(filter.except_run_ids)) return std::nullopt;
  if (!filter.except_run_ids.empty()) unwanted.push_back(text_in("run_id", filter.except_run_ids));
  if (filter.skips_drains) {
    unwanted.push_back(
        all_of({text_maybe_in("username", {kDrainUser}), text_maybe_in("job_name", {kDrainJob})}));
  }
  both.push_back(none_of(unwanted));
  return Selection{all_of({is_own(), all_of(both)}),
                   all_of({text_in("job_index", {jobs.indices()}), all_of(both)})};
}

// What gpu_tres says of a run, if that is whole GPUs and nothing else.
std::optional<GpuAllocation> whole_gpus_in(const std::string& tres) {
  try {
    auto allocation = allocation_from_tres(tres);
    return allocation && gpu_tres(*allocation) == tres ? allocation : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Clause is_whole_gpu() { return all_of({text_in("gres", {"gpu"}), number_is("share", 1)}); }

struct Summer {
  const Search& jobs;
  Search gpus;
  const RunFilter& filter;
  const Grouping& grouping;
  const SumVisitor& visit;
  std::map<double, double> exact_shares = {};

  // Clauses for the job records that were summed.
  Clauses run(const Selection& selection, bool records_are_unique) {
    const Clause indexed = all_of({selection.records, exists("gpu_ids")});
    const bool is_about_places = by(Dimension::kNode) || by(Dimension::kGpu) ||
                                 !filter.nodes.empty() || !filter.gpus.empty();
    if (is_about_places || !records_are_unique) {
      return {sum_documents(indexed, selection.documents, true)};
    }
    const Clause unindexed =
        all_of({selection.records, none_of({exists("gpu_ids"), number_in("gpu_count", {0})})});
    const RecordSums with_indices = sum_records(indexed, true);
    Clauses summed{with_indices.summed, sum_records(unindexed, false).summed};
    if (with_indices.leaves_some) {
      summed.push_back(sum_documents(all_of({indexed, none_of({with_indices.summed_tres})}),
                                     all_of({selection.documents, none_of({is_whole_gpu()})}),
                                     false));
    }
    return summed;
  }

  struct RecordSums {
    Clause summed;
    Clause summed_tres;
    bool leaves_some = false;
  };

  bool by(Dimension dimension) const { return grouping.by.count(dimension) != 0; }

  // Runs with the same gpu_tres have the same GPUs by type, so their lengths can be added first.
  RecordSums sum_records(const Clause& query, bool indexed) const {
    const std::string field = "gpu_tres.keyword";
    std::map<std::string, GpuAllocation> allocations;
    NameSet plain;
    RecordSums result;
    PeriodSums sums{"", kNoTime, {field}};
    jobs.group(query, {field}, fmt::format("{{{}}}", kSurvey), [&](const json::Value& bucket) {
      const std::string tres = json::text(part_of(bucket, "key"), field);
      const auto allocation = whole_gpus_in(tres);
      const double count = metric(bucket, "gpus");
      const double runs = json::number(bucket, "doc_count").value_or(0);
      if (!allocation || count != runs * gpu_weight(*allocation) ||
          metric(bucket, "ids") != (indexed ? count : 0) || plain.size() == kMaxTerms) {
        result.leaves_some = true;
        return;
      }
      allocations[tres] = *allocation;
      plain.insert(tres);
      widen_extent(sums.extent, bucket);
    });
    result.summed_tres = text_in("gpu_tres", plain);
    result.summed = sums.query = all_of({query, result.summed_tres});
    sums.run(jobs, grouping, [&](const json::Value& key, const GpuTime& lengths) {
      for (const GpuHold& hold : allocations[json::text(key, field)]) {
        if (!filter.selects(hold, std::nullopt)) continue;
        GpuTime sum = lengths;
        if (by(Dimension::kType)) sum.type = hold.type;
        sum.gpu_seconds *= hold.count;
        sum.unindexed_seconds = indexed ? 0 : sum.gpu_seconds;
        visit(sum);
      }
    });
    return result;
  }

  // Returns a clause for the job records that the documents stood in for.
  Clause sum_documents(Clause records, Clause documents, bool with_whole_gpus) {
    // Those of an imported run outlive it in a rolled-over index, or if a writer may not delete.
    NameSet imported;
    for (const std::string_view source : kImportedSources) imported.emplace(source);
    records = all_of({records, none_of({text_in("source", imported)})});
    documents = all_of({documents, none_of({exists("source")})});
    const NameSet ids = gpu_ids(filter.gpus);
    const NameSet types = allowed_types(filter, jobs);
    const std::pair<const char*, const NameSet&> places[] = {
        {"node", filter.nodes}, {"gpu_id", ids}, {"gpu_type", types}};
    Clauses selected{documents};
    for (const auto& [field, names] : places) {
      if (!can_search_for(names)) return any_of({});
      if (!names.empty()) selected.push_back(text_in(field, names));
    }
    const auto summable = find_summable_days(jobs, records, gpus, documents);
    if (!summable) return any_of({});
    selected.push_back(summable->days);

    Strings fields;
    if (by(Dimension::kNode) || by(Dimension::kGpu)) fields.emplace_back("node.keyword");
    if (by(Dimension::kGpu)) fields.emplace_back("gpu_index");
    if (by(Dimension::kType)) fields.emplace_back("gpu_type.keyword");
    // Each field slows the grouping, so whole GPUs go without the share, unless it is the only one.
    if (with_whole_gpus) {
      PeriodSums whole{all_of({all_of(selected), is_whole_gpu()}), summable->extent, fields};
      if (fields.empty() && run_keys(grouping).empty()) whole.other_fields = {"share"};
      whole.run(gpus, grouping, [&](auto& /*key*/, auto& sum) { visit(sum); });
    }
    fields.emplace_back("share");
    const PeriodSums shared{all_of({all_of(selected), none_of({is_whole_gpu()})}), summable->extent,
                            fields};
    shared.run(gpus, grouping, [&](const json::Value& key, GpuTime sum) {
      sum.gpu_seconds *= exact_share(json::number(key, "share").value_or(1), shared.query);
      sum.shared_seconds = sum.gpu_seconds;
      visit(sum);
    });
    return all_of({records, summable->days});
  }

  // Dynamic mapping rounds a third to 24 bits; a document's source has what was written.
  double exact_share(double indexed, const Clause& among) {
    if (static_cast<float>(indexed) != indexed) return indexed;
    const auto [entry, is_new] = exact_shares.try_emplace(indexed, indexed);
    if (!is_new) return entry->second;
    const json::Document answer = gpus.ask(all_of({among, number_is("share", indexed)}),
                                           fmt::format(R"("size":1,{})", kUnsorted));
    for (const json::Value& hit : json::array(part_of(answer, "hits"), "hits")) {
      entry->second = json::number(part_of(hit, "_source"), "share").value_or(indexed);
    }
    return entry->second;
  }
};

}  // namespace

Clause sum_on_server(Client& client, const RunFilter& filter, const Grouping& grouping,
                     const SumVisitor& visit) {
  const Search jobs(client, client.address().job_index);
  Clauses done{number_in("gpu_count", {0})};
  const json::Document sample =
      jobs.ask(is_own(), fmt::format(R"("size":1,"_source":false,{})", kUnsorted));
  const auto hits = json::array(part_of(sample, "hits"), "hits");
  const auto selection = hits.Empty() ? std::nullopt : select_exactly(filter, grouping, jobs);
  if (selection) {
    // Behind an alias a run may have two records, but it still has one set of GPU documents.
    const bool records_are_unique = json::text(hits[0], "_index") == jobs.indices();
    Summer summer{jobs, {client, std::string(kGpuIndexPrefix) + "*"}, filter, grouping, visit};
    done.push_back(any_of(summer.run(*selection, records_are_unique)));
  }
  return any_of(done);
}

}  // namespace gpuidx::elastic
