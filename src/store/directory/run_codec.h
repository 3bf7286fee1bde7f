#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "record/run.h"

namespace gpuidx::directory {

// Packs runs without their carried fields. Each distinct text is kept once, in a dictionary.
class RunEncoder {
 public:
  void add(const Run& run, std::string& dictionary, std::string& rows);

 private:
  std::unordered_map<std::string, uint32_t> words_;
};

// Its arguments must outlive it. Throws Error if they are not what a RunEncoder made.
class RunDecoder {
 public:
  RunDecoder(std::string_view dictionary, std::string_view rows);

  // Overwrites `run`, reusing its memory.
  void read(size_t row, Run& run) const;

 private:
  std::vector<std::string_view> words_;
  std::vector<std::string_view> rows_;
};

}  // namespace gpuidx::directory
