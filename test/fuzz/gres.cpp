#include "cluster/controller_view.h"
#include "query/holder_map.h"

namespace gpuidx::test {

void fuzz_gres(std::string_view input) {
  const auto lines = split(input, '\n');
  if (lines.size() != 3) return;
  ControllerView view;
  view.nodes.push_back({{}, std::string(lines[0]), std::string(lines[1])});
  view.nodes[0].node.name = "n1";
  view.jobs.push_back({{}, {"n1"}, {std::string(lines[2])}, "", input.size() % 2 == 0});
  make_holder_map(interpret(view));
}

}  // namespace gpuidx::test
