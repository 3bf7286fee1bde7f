#include "store/served/protocol.h"

namespace gpuidx::test {

void fuzz_question(std::string_view input) { to_json(served::question_from_json(input)); }

}  // namespace gpuidx::test
