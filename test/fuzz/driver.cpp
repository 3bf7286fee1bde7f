// libFuzzer's entry point. FUZZ_TARGET names the function to call, such as "record" for
// fuzz_record.

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace {

using Target = void(std::string_view);

// By its mangled name, so that adding a target takes no list.
Target* find_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  const std::string function = fmt::format("fuzz_{}", name != nullptr ? name : "");
  const std::string symbol = fmt::format(
      "_ZN6gpuidx4test{}{}ESt17basic_string_viewIcSt11char_traitsIcEE", function.size(), function);
  void* address = dlsym(RTLD_DEFAULT, symbol.c_str());
  if (address == nullptr) gpuidx::fail("there is no {}; set FUZZ_TARGET", function);
  return reinterpret_cast<Target*>(address);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  static Target* const kTarget = find_target();
  try {
    kTarget({bytes, size});
  } catch (const gpuidx::Error&) {
    return 0;  // a clear refusal is a right answer
  }
  return 0;
}
