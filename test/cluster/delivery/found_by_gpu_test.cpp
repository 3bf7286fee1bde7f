// What the product is for, from a live job to the questions about its GPU.

#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {

Test(delivery_search, a_job_is_found_by_its_gpu_with_curl_and_with_gpuidx_jobs) {
  const Cluster cluster;
  const std::string index = new_index_url();
  cluster.add_gpu_node("n1", 2, "a100");
  cluster.set("JobCompLoc", index + "/_doc");
  cluster.up();
  const Strings jobs = {cluster.start_job("--gres=gpu:1"), cluster.start_job("--gres=gpu:1")};
  for (const std::string& job : jobs) cluster.release(job);
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  refresh_opensearch();

  for (const std::string& job : jobs) {
    const std::string gpu = prolog_gpu_ids(cluster, job);
    require_equal(
        output_of(fmt::format(
            "curl -sSf '{}/_search?q=gpu_ids.keyword:{}' | jq '.hits.hits[]._source.jobid'", index,
            gpu)),
        job);
    require_equal(cluster.output_of("gpuidx jobs -nP -S now-1hours -o JobID --gpu n1:" +
                                    cluster.prolog_gpus(job).at("n1")),
                  job);
    require_equal(output_of(fmt::format(
                      "GPUIDX_URL={} GPUIDX_INDEX={} GPUIDX_CLUSTER=lab {} {} now-1h | cut -f2",
                      opensearch_url(), index.substr(index.rfind('/') + 1),
                      source_path("contrib/curl/gpu-history"), gpu)),
                  job);
  }
}

}  // namespace gpuidx::test
