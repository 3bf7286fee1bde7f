#include "import/lines.h"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <memory>

namespace gpuidx {

std::string for_each_line(const std::string& path,
                          const std::function<void(std::string_view)>& visit) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw Unreadable(fmt::format("cannot open {}: {}", path, std::strerror(errno)));
  std::string block(size_t{1} << 16, '\0');
  std::string line;
  for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;) {
    std::string_view rest(block.data(), size);
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      visit(line.append(rest.substr(0, end)));
      line.clear();
    }
    line.append(rest);
    if (line.size() > kMaxImportLine) {
      throw Unreadable(fmt::format("{} has a line longer than {} MiB", path, kMaxImportLine >> 20));
    }
  }
  int code = Z_OK;
  const char* reason = gzerror(file.get(), &code);
  if (code != Z_OK) throw Unreadable(fmt::format("cannot read {}", reason));  // it names the path
  return line;
}

}  // namespace gpuidx
