#include "store/elastic/documents.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {

Test(documents, each_gpu_has_one_in_the_month_of_the_runs_id) {
  // Starts in February and ends in March.
  const Run run = make_run(812, kMarchFirst - 100, kMarchFirst + 100, "n1:0,n2:3");
  std::vector<elastic::Document> documents;
  elastic::for_each_gpu_document(run, "slurm",
                                 [&](auto document) { documents.push_back(document); });
  require_equal(documents.size(), 2);
  require_equal(documents[1].index, "gpuidx-gpus-2026.02");
  require_equal(documents[1].id, "slurm:lab:lab_812_s1772323100:n2_gpu3");
  const json::Document fields = json::parse(documents[1].json);
  require_equal(json::text(fields, "node"), "n2");
  require_equal(json::integer(fields, "gpu_index"), 3);
  require_equal(json::number(fields, "gpu_seconds"), 200);
  require_equal(json::integer(fields, "gpu_count"), 2);
  require_equal(json::text(fields, "job_index"), "slurm");
}

}  // namespace gpuidx::test
