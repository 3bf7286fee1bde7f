#include "cluster/gres_text.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

Strings gres_items(std::string_view text, size_t limit = kJobIndexListBytes) {
  Strings shown;
  for (const GresItem& item : parse_gres(text, limit)) {
    std::string portions;
    for (const auto [used, total] : item.portions) portions += fmt::format(" {}of{}", used, total);
    shown.push_back(fmt::format("{}|{}|{}|{}{}", item.name, item.type, item.count,
                                format_indices(item.indices), portions));
  }
  return shown;
}

}  // namespace

Test(gres_text, reads_what_each_release_prints) {
  require_equal(gres_items("gpu:a:2(IDX:0,3),gpu:b:0(IDX:N/A),gpu:c:0(IDX:),nic:1(IDX:0)"),
                {"gpu|a|2|0,3", "gpu|b|0|", "gpu|c|0|"});
  require_equal(gres_items("gpu:1g.5gb:7(S:0-1),gpu:1080:2,gpu,gpu:v100,mps:1K"),
                {"gpu|1g.5gb|7|", "gpu|1080|2|", "gpu||1|", "gpu|v100|1|", "mps||1024|"});
  require_equal(gres_items("gpu:1080(CNT:2),gpu(CNT:1)"), {"gpu|1080|2|", "gpu||1|"});
  require_equal(gres_items("shard:(null):1(IDX:0),shard:a:3(2/4,-/4,1/8)"),
                {"shard||1|0", "shard|a|3| 2of4 0of4 1of8"});
  require_equal(gres_items("gpu:no_consume:4,gpu:a:no_consume:2,gpumem:80G,(null)"),
                {"gpu||4|", "gpu|a|2|"});
}

Test(gres_text, drops_an_index_that_may_be_cut) {
  require_equal(gres_items("gpu:3(IDX:8,10,1)", 6), {"gpu||3|8,10"});
  require_equal(gres_items("gpu:4(IDX:8,10-1)", 6), {"gpu||4|8"});
  require_equal(gres_items("gpu:3(IDX:80,90,)", 6), {"gpu||3|80,90"});
}

Test(gres_text, names_what_is_wrong) {
  require_error([] { gres_items("gpu:2(IDX:x)"); }, "'x'");
  require_error([] { gres_items("gpu(CNT:x)"); }, "CNT:x");
  require_error([] { gres_items("shard:2(1/4,2)"); }, "'2' is not like 2/4");
  require_error([] { gres_items("gpu:4G"); }, "too many GPUs");
}

}  // namespace gpuidx::test
