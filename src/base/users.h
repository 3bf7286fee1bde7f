#pragma once

#include <cstdint>
#include <string>

namespace gpuidx {

// The user's name, or the number where it has none. Not for use beside other threads.
std::string name_of_user(uint32_t uid);

}  // namespace gpuidx
