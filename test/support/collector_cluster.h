#pragma once

#include "base/error.h"
#include "base/file.h"
#include "support/check.h"
#include "support/cluster.h"

namespace gpuidx::test {

// In PCI order. No minor is its card's position.
constexpr const char* kShuffledCards = "2 GPU-m2\n3 GPU-m3\n0 GPU-m0\n1 GPU-m1\n";

// A cluster whose nodes run gpuidx-node, on the stand-in cards of test/sandbox/nvml.c.
class CollectorCluster : public Cluster {
 public:
  void put(const std::string& node, const std::string& file, const std::string& text) const {
    const std::string target = path(fmt::format("gpus/{}/{}", node, file));
    make_directories(target.substr(0, target.rfind('/')), 0755);
    replace_file(target, text, 0644);
  }

  // Each card gets a load that tells it from the others: 10% for minor 0, 20% for minor 1, ...
  void put_shuffled_cards(const std::string& node) const {
    put(node, "cards", kShuffledCards);
    for (int minor = 0; minor < 4; ++minor) {
      put(node, fmt::format("load{}", minor), fmt::format("{} 1000 100", 10 * (minor + 1)));
    }
  }

  void wait_for_directory_store() const {
    wait_until("the controller has made the store",
               [&] { return run("test -d ../state/gpuidx/history").status == 0; });
  }

  void start_collector(const std::string& node, const std::string& options = "") const {
    test::output_of(
        fmt::format("{} {} {} {}", source_path("test/sandbox/collector"), path(), node, options));
  }

  std::string collector_log(const std::string& node) const {
    return read_file(path("log/collector-" + node + ".out")).value_or("");
  }

  // Waits until the command's --json, put through jq, is as expected.
  void expect(const std::string& command, const std::string& jq, const std::string& expected,
              const char* file = __builtin_FILE(), int line = __builtin_LINE()) const {
    std::string answer;
    try {
      wait_until(command, [&] {
        const Result result = run(fmt::format(
            "sleep 0.3; set +o pipefail; gpuidx {} --json | jq -c {}", command, shell_quote(jq)));
        answer = result.out.empty() ? result.err : std::string(trim(result.out));
        return answer == expected;
      });
    } catch (const Error&) {
      require_equal(answer, expected, file, line);
    }
  }

  void wait_for_log(const std::string& node, const std::string& text) const {
    wait_until("the collector logs " + text,
               [&] { return collector_log(node).find(text) != std::string::npos; });
  }

  void expect_cards(const std::string& job, const std::string& expected,
                    const char* file = __builtin_FILE(), int line = __builtin_LINE()) const {
    expect("usage -j " + job, R"jq(map("\(.gpu_index) \(.gpu_uuid) \(.util_max)") | join(", "))jq",
           '"' + expected + '"', file, line);
  }
};

}  // namespace gpuidx::test
