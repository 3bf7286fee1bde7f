#include "store/elastic/bulk.h"
#include "store/elastic/client.h"

namespace gpuidx::test {

void fuzz_bulk_reply(std::string_view input) {
  const elastic::Reply reply{200, std::string(input), "server"};
  reply.describe();
  elastic::judge_bulk_reply(reply.parsed(), 2);
}

}  // namespace gpuidx::test
